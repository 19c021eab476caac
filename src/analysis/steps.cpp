#include "analysis/steps.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

void add_readings(const GpuFindings& gpu, Steps& steps) {
  const Loop& loop = steps.loop;
  const double start_s = static_cast<double>(loop.start_ns) / 1e9 - gpu.totals.start_s;
  const double end_s = static_cast<double>(loop.end_ns) / 1e9 - gpu.totals.start_s;
  Mean power_w;
  Mean cores;
  for (const Phase& phase : gpu.phases) {
    const Segment& measured = phase.measured;
    const double shared_s = std::min(measured.end_s, end_s) - std::max(measured.start_s, start_s);
    if (shared_s <= 0) continue;
    power_w.add(measured.mean_power_w(), shared_s);
    cores.add(measured.typical[Channel::kCpu], shared_s);
  }
  if (!gpu.device.is_mig()) steps.energy_j = power_w.value() * loop.mean_ns / 1e9;
  steps.busy_cores = cores.value();
  steps.host_cores = gpu.host_cores;
}

}  // namespace

Steps steps_of(Loop loop, const std::vector<GpuFindings>& gpus, std::size_t gpu) {
  Steps steps{std::move(loop), gpu, gpus[gpu].device};
  add_readings(gpus[gpu], steps);
  // A GPU that is in two recordings keeps the trace of one.
  const std::shared_ptr<const Trace>& trace = gpus[gpu].trace;
  if (trace && trace->has_counters && *trace->shapes == steps.loop.shapes) steps.trace = trace;
  return steps;
}

std::vector<std::string> step_warnings(const Steps& steps) {
  const Loop& loop = steps.loop;
  std::vector<std::string> warnings;
  if (loop.lacks_start) {
    warnings.push_back(
        fmt::format("The run was long, so its steps are those of the last {}.",
                    format_duration(static_cast<double>(loop.end_ns - loop.start_ns) / 1e9)));
  }
  if (steps.other_processes > 0) {
    warnings.push_back(fmt::format(
        "{} processes used a GPU. Steps and losses are those of the busiest alone, and take no "
        "account of its waiting for the others.",
        steps.other_processes + 1));
  }
  if (!loop.is_whole) {
    warnings.emplace_back(
        "No step of the trace has both all its calls and all its kernels, so no loss is looked "
        "for. Profile three steps or more, after a step of warm-up.");
  } else if (!loop.replays_well()) {
    warnings.push_back(fmt::format(
        "A replay of the steps misses their time by {:.0f}%, so no saving is predicted. Other "
        "processes on the GPU, or streams that compete for it, can cause that.",
        100 * std::abs(loop.replay_error)));
  }
  return warnings;
}

}  // namespace gpuwhy
