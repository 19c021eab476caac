#include "trace/sizes/launch_demand.hpp"

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "trace/sizes/instructions.hpp"
#include "trace/sizes/list_kernel.hpp"

namespace gpuwhy {
namespace {

using Launches = std::vector<LaunchDemand*>;

/// The innermost operator around its call whose demand is known.
HostIndex sized_operator(const Program& program, const GpuWork& work) {
  HostIndex around = work.launch;
  while (around != kNoHostEvent && program.host[around].bytes == 0)
    around = program.host[around].parent;
  return around;
}

void share_by_time(const Launches& launches, double flops, double bytes) {
  double total_s = 0;
  for (const LaunchDemand* launch : launches) total_s += launch->seconds();
  if (total_s <= 0) return;
  for (LaunchDemand* launch : launches) {
    launch->flops = flops * launch->seconds() / total_s;
    launch->bytes = bytes * launch->seconds() / total_s;
  }
}

/// A product's helpers, which change a layout or add up its parts, get nothing.
void share_product(const Program& program, const HostEvent& demand, Launches launches,
                   const std::vector<KernelClass>& classes) {
  const auto multiplies = [&](const LaunchDemand* launch) {
    const std::string& name = program.shapes[launch->work->shape].name;
    if (has_any(name, {"split_k_kernel", "init_device_workspace"})) return false;
    const KernelClass& kernel = classes[launch->work->shape];
    return kernel.job == KernelJob::kProduct || kernel.job == KernelJob::kFusedAttention ||
           kernel.arithmetic != Arithmetic::kUnknown;
  };
  if (std::ranges::any_of(launches, multiplies)) std::erase_if(launches, std::not_fn(multiplies));
  for (LaunchDemand* launch : launches) launch->is_causal = demand.is_causal;

  // A convolution's two gradients cost the same, however long each takes.
  const auto is_for_filter = [&](const LaunchDemand* launch) {
    return contains(program.shapes[launch->work->shape].name, "wgrad");
  };
  const auto is_for_image = [&](const LaunchDemand* launch) {
    return contains(program.shapes[launch->work->shape].name, "dgrad");
  };
  const auto bytes = static_cast<double>(demand.bytes);
  if (std::ranges::any_of(launches, is_for_filter) && std::ranges::any_of(launches, is_for_image)) {
    const auto others = std::ranges::partition(launches, is_for_filter);
    share_by_time({launches.begin(), others.begin()}, demand.flops / 2, bytes / 2);
    share_by_time({others.begin(), others.end()}, demand.flops / 2, bytes / 2);
  } else {
    share_by_time(launches, demand.flops, bytes);
  }
}

/// A norm may pass twice over its data: for sums over the inputs, and then for the output. This is
/// a kernel's traffic as a share of the least that the operator needs; 0 for any other kernel.
double share_of_norm(std::string_view kernel) {
  if (has_any(kernel, {"batch_norm_collect_statistics", "RowwiseMoments"})) return 1.0 / 2;
  if (has_any(kernel, {"batch_norm_backward_reduce", "GammaBetaBackward"})) return 2.0 / 3;
  return has_any(kernel, {"batch_norm_transform_input", "batch_norm_backward_elemt",
                          "layer_norm_grad_input"})
             ? 1
             : 0;
}

void share_traffic(const Program& program, const HostEvent& demand, const Launches& launches) {
  const auto share_of = [&](const LaunchDemand* launch) {
    return share_of_norm(program.shapes[launch->work->shape].name);
  };
  const auto bytes = static_cast<double>(demand.bytes);
  if (std::ranges::count_if(launches, is_positive, share_of) < 2) {
    share_by_time(launches, 0, bytes);
  } else {
    for (LaunchDemand* launch : launches) launch->bytes = bytes * share_of(launch);
  }
  // With several launches, nothing tells which has how much of the operator's work.
  if (launches.size() == 1)
    launches[0]->instructions =
        least_instructions(program.shapes[launches[0]->work->shape], demand);
}

}  // namespace

std::vector<LaunchDemand> launch_demands(const Program& program, std::size_t device,
                                         const std::vector<KernelClass>& classes) {
  std::vector<LaunchDemand> demands;
  for (const GpuWork& work : program.work) {
    if (work.device == device && program.shapes[work.shape].kind == EventKind::kKernel)
      demands.push_back({&work});
  }
  std::map<HostIndex, Launches> by_operator;
  for (LaunchDemand& launch : demands) {
    if (const HostIndex index = sized_operator(program, *launch.work); index != kNoHostEvent)
      by_operator[index].push_back(&launch);
  }
  if (by_operator.empty()) return {};

  std::vector<std::optional<ListKernel>> lists;
  std::ranges::transform(program.shapes, std::back_inserter(lists), as_list_kernel);
  for (auto& [index, launches] : by_operator) {
    const HostEvent& demand = program.host[index];
    if (demand.flops > 0) {
      share_product(program, demand, launches, classes);
    } else if (demand.is_of_lists) {
      std::erase_if(launches, [&](const LaunchDemand* one) { return !lists[one->work->shape]; });
      share_by_time(launches, 0, static_cast<double>(demand.bytes));
      for (LaunchDemand* one : launches)
        one->bytes *= or_else(lists[one->work->shape].value_or(ListKernel{}).bytes_per_element, 0);
    } else {
      share_traffic(program, demand, launches);
    }
  }
  for (LaunchDemand& launch : demands) {
    const std::optional<ListKernel>& list = lists[launch.work->shape];
    if (launch.bytes > 0 || !list) continue;
    launch.bytes = or_else(list->least_elements * list->bytes_per_element, 0);
    launch.is_floor = true;
  }
  return demands;
}

}  // namespace gpuwhy
