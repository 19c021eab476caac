#include "analysis/kernel_costs.hpp"

#include <set>

#include "analysis/kernel_power.hpp"
#include "analysis/steps.hpp"
#include "trace/counters/headroom.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostReplayedRows = 40;

/// Some work's joules. The baseline is drawn once, however much runs at the same time.
struct Joules {
  double baseline = 0;
  double above = 0;

  void add(const KernelPower& power, GroupKey key, double seconds) {
    baseline += power.baseline_w * seconds;
    above += power.above_baseline_w(key) * seconds;
  }
};

/// Scales the watts above the baseline so that `work` comes to the measured energy above it, and
/// returns the share of the baseline that is a launch's.
double anchor(KernelPower& power, const Joules& work, double measured_above_j, double busy_s) {
  if (work.above > 0) power.scale *= std::max(measured_above_j, 0.0) / work.above;
  return work.baseline > 0 ? std::min(power.baseline_w * busy_s / work.baseline, 1.0) : 1;
}

double anchor_to_run(KernelPower& power, const Trace& trace) {
  Joules work;
  for (const auto& [key, group] : trace.groups) work.add(power, key, group.seconds);
  return anchor(power, work, power.measured_above_j, trace.busy_s);
}

double anchor_to_step(KernelPower& power, const Steps& steps) {
  const Loop& loop = steps.loop;
  Joules work;
  for (const Task& task : loop.script.tasks)
    work.add(power, {task.shape, task.traced_ns},
             task.duration_ns / 1e9 / loop.script.step_count());
  const double step_s = loop.mean_ns / 1e9;
  power.baseline_w = std::min(power.baseline_w, steps.energy_j / step_s);
  return anchor(power, work, steps.energy_j - power.baseline_w * step_s,
                step_s - loop.split.host_ns / 1e9);
}

void add_energy(const KernelPower& power, double baseline_share, Trace& trace) {
  for (auto& [key, group] : trace.groups)
    group.power_w = baseline_share * power.baseline_w + power.above_baseline_w(key);
  const auto joules_of = [&](GroupKey key) {
    return trace.groups.at(key).power_w * trace.groups.at(key).seconds;
  };
  for (KernelRow& row : trace.kernels) {
    row.energy_j = 0;
    for (const GroupKey key : row.groups) row.energy_j += joules_of(key);
  }
  for (CopyRow& row : trace.copies) {
    row.energy_j = 0;
    for (const auto& [key, group] : trace.groups) {
      const Shape& shape = trace.shape(key.shape);
      if (shape.kind == row.kind && shape.pageable == row.pageable) row.energy_j += joules_of(key);
    }
  }
}

/// A line has the energy of its kernels and copies, and the GPU's while that waited for it.
void add_line_energy(const Trace& trace, Steps& steps) {
  Loop& loop = steps.loop;
  std::map<decltype(SourceLine().identity()), double> work_j;
  double rest_j = steps.energy_j;
  for (const Task& task : loop.script.tasks) {
    const auto group = trace.groups.find({task.shape, task.traced_ns});
    if (group == trace.groups.end()) continue;
    const double joules = group->second.power_w * task.duration_ns / 1e9 / loop.script.step_count();
    work_j[loop.code.line(loop.code.own_frame(task.stack)).identity()] += joules;
    rest_j -= joules;
  }
  // Each launch also leaves a gap of about a microsecond.
  const auto idle_ns = [](const LineCost& cost) {
    return cost.gpu_waited_ns + 1e3 * cost.launches;
  };
  double all_idle_ns = 0;
  for (const LineCost& cost : loop.lines) all_idle_ns += idle_ns(cost);
  for (LineCost& cost : loop.lines) {
    cost.energy_j = work_j[loop.code.line(cost.frame).identity()];
    if (all_idle_ns > 0) cost.energy_j += std::max(rest_j, 0.0) * idle_ns(cost) / all_idle_ns;
  }
}

void add_step_gains(const Steps& steps, Trace& trace) {
  const Script& script = steps.loop.script;
  const double step_ns = replayed_step_ns(script);
  for (std::size_t i = 0; i < std::min(trace.kernels.size(), kMostReplayedRows); ++i) {
    KernelRow& row = trace.kernels[i];
    if (!known(headroom_share(row))) continue;
    const std::set<GroupKey> groups(row.groups.begin(), row.groups.end());
    Script faster = script;
    for (Task& task : faster.tasks) {
      if (groups.contains({task.shape, task.traced_ns}))
        task.shorten_to(1 - or_else(headroom_share(trace, task.shape, task.traced_ns), 0));
    }
    row.step_gain_s =
        std::max(1 - replayed_step_ns(faster) / step_ns, 0.0) * steps.loop.mean_ns / 1e9;
  }
}

}  // namespace

void add_kernel_costs(Findings& findings) {
  for (GpuFindings& gpu : findings.gpus) {
    if (!gpu.trace || !gpu.trace->has_counters) continue;
    std::optional<Steps> steps;
    if (findings.steps && findings.steps->trace == gpu.trace) steps = *findings.steps;
    auto trace = std::make_shared<Trace>(*gpu.trace);
    if (steps && steps->loop.replays_well()) add_step_gains(*steps, *trace);
    if (std::optional<KernelPower> power = kernel_power(gpu)) {
      const bool has_step_energy = steps && known(steps->energy_j);
      double baseline_share = 1;
      if (has_step_energy) baseline_share = anchor_to_step(*power, *steps);
      if (!trace->in_windows) baseline_share = anchor_to_run(*power, *trace);
      add_energy(*power, baseline_share, *trace);
      if (has_step_energy) add_line_energy(*trace, *steps);
    }
    gpu.trace = trace;
    if (!steps) continue;
    steps->trace = trace;
    findings.steps = std::make_shared<const Steps>(*std::move(steps));
  }
}

}  // namespace gpuwhy
