#include "trace/roofline.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "trace/kernel_name.hpp"
#include "trace/sizes/launch_demand.hpp"
#include "trace/sizes/roofline_rows.hpp"

namespace gpuwhy {
namespace {

/// A board that the table lacks, such as the "A100-PG509-200", is known by its chip, its SMs and
/// its memory, if the boards that share those agree in their peaks. Otherwise all is missing.
GpuSpec card_of(const Device& device) {
  const GpuTable& table = GpuTable::built_in();
  if (device.is_mig()) return {};
  if (const GpuSpec* exact = table.find(device.name)) return *exact;
  const std::string name = replaced(device.name, "-", " ");
  std::vector<GpuSpec> boards;
  for (const std::string_view word : words(name)) {
    if (!is_letter(word.front()) || !is_digit(word.back())) continue;
    std::ranges::copy_if(table.matching(word), std::back_inserter(boards), [&](const GpuSpec& row) {
      return row.sm_count == device.sm_count &&
             is_between(device.memory_mib / 1024 / row.memory_gib, 0.9, 1.1);
    });
    break;
  }
  const auto agrees = [&](const GpuSpec& row) {
    return row.dram_gb_s == boards.front().dram_gb_s && row.boost_mhz == boards.front().boost_mhz;
  };
  if (boards.empty() || !std::ranges::all_of(boards, agrees)) return {};
  return std::ranges::max(boards, {}, &GpuSpec::power_limit_w);
}

Roofline roofline_of(const LaunchDemand& launch, const KernelClass& kernel, const GpuSpec& card) {
  if (launch.bytes <= 0) return {};
  const double peak =
      peak_flop_s(kernel.arithmetic, card) * kernel.rate_over_16_bits * (launch.is_causal ? 2 : 1);
  // Since Volta an SM has four schedulers, and each issues for one warp a cycle.
  const double issued_a_second = 4 * 32 * card.sm_count * card.boost_mhz * 1e6;
  return {.seconds = launch.seconds(),
          .flops = launch.flops,
          .bytes = launch.bytes,
          .compute_s = launch.flops > 0 ? launch.flops / peak : 0,
          .memory_s = launch.bytes / (1e9 * card.dram_gb_s),
          .issue_s = or_else(launch.instructions / issued_a_second, 0)};
}

/// Demands within a few percent of each other get the same number.
int demand_step(double amount) { return amount > 1 ? static_cast<int>(8 * std::log2(amount)) : 0; }

/// Judging these together keeps noise from putting them on both sides of a line.
std::vector<AlikeLaunches> gather_alike(const Program& program, std::size_t index,
                                        const Device& device, const GpuSpec& card) {
  std::vector<KernelClass> classes;
  std::ranges::transform(program.shapes, std::back_inserter(classes), classify);
  std::map<std::tuple<std::uint32_t, int, int>, AlikeLaunches> gathered;
  for (const LaunchDemand& launch : launch_demands(program, index, classes)) {
    const std::uint32_t shape = launch.work->shape;
    // Of those without sizes, only their lengths tell which are alike.
    const int work = launch.bytes > 0 ? demand_step(launch.flops + launch.instructions)
                                      : demand_step(1e9 * launch.seconds()) / 4;
    AlikeLaunches& alike = gathered[{shape, demand_step(launch.bytes), work}];
    if (alike.calls++ == 0) {
      alike.shape = shape;
      alike.kernel = classes[shape];
      alike.is_from_library = is_library_kernel(program.shapes[shape].name);
      alike.fit = launch_fit(program.shapes[shape], device);
      alike.is_floor = launch.is_floor;
    }
    alike.seconds += launch.seconds();
    alike.roofline.add(roofline_of(launch, classes[shape], card));
  }
  std::vector<AlikeLaunches> all;
  all.reserve(gathered.size());
  for (const auto& [key, alike] : gathered) all.push_back(alike);
  return all;
}

/// Launches from before the trace began, or from a graph, have no operator. If their kernel, grid
/// and length are those of others that have one, they do the same. `all` is sorted by shape.
Roofline borrowed_roofline(const AlikeLaunches& launches, std::span<const AlikeLaunches> all) {
  double least_ratio = 1.25;
  Roofline borrowed;
  for (const AlikeLaunches& other :
       std::ranges::equal_range(all, launches.shape, {}, &AlikeLaunches::shape)) {
    const double ratio =
        std::max(other.mean_s() / launches.mean_s(), launches.mean_s() / other.mean_s());
    if (other.roofline.seconds <= 0 || could_be_at_least(ratio, least_ratio)) continue;
    least_ratio = ratio;
    borrowed = {};
    borrowed.add(other.roofline, launches.seconds / other.roofline.seconds);
  }
  return borrowed;
}

/// A few products of an unknown type do not cost the sum its share of the peak.
Roofline sum_of(std::span<const AlikeLaunches> all) {
  Roofline sum;
  double untyped_flops = 0;
  for (const AlikeLaunches& alike : all) {
    Roofline part = alike.roofline;
    if (!known(part.compute_s)) untyped_flops += part.flops;
    part.compute_s = or_else(part.compute_s, 0);
    sum.add(part);
  }
  if (untyped_flops > 0.01 * sum.flops) sum.compute_s = kMissing;
  return sum;
}

}  // namespace

double peak_flop_s(Arithmetic arithmetic, const GpuSpec& card) {
  const double per_lane = card.sm_count * 2 * card.boost_mhz * 1e6;
  // The cards with many FP64 units have had tensor cores for that type since Ampere.
  const bool fp64_on_tensor_cores = card.capability >= 8 && card.fp64_lanes >= 32;
  switch (arithmetic) {
    case Arithmetic::kFp64:
      return per_lane * card.fp64_lanes * (fp64_on_tensor_cores ? 2 : 1);
    case Arithmetic::kFp32:
      return per_lane * card.fp32_lanes;
    case Arithmetic::kTf32:
      return 1e12 * card.tensor_tflops / 2;
    case Arithmetic::kNarrow:
      return std::max(1e12 * card.tensor_tflops, per_lane * card.fp32_lanes);
    case Arithmetic::kUnknown:
      break;
  }
  return kMissing;
}

void add_roofline(const Program& program, std::size_t index, const Device& device, Trace& trace) {
  const GpuSpec card = card_of(device);
  const std::vector<AlikeLaunches> found = gather_alike(program, index, device, card);
  std::vector<AlikeLaunches> all = found;
  for (AlikeLaunches& alike : all) {
    if (alike.roofline.seconds <= 0) alike.roofline = borrowed_roofline(alike, found);
  }
  trace.roofline = sum_of(all);
  settle_rows(all, card, trace);
}

}  // namespace gpuwhy
