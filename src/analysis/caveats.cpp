#include "analysis/caveats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/gpu_words.hpp"
#include "analysis/steps.hpp"
#include "analysis/verdicts/judge.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

void add_unwatched_nodes(const std::vector<Source>& sources, std::vector<std::string>& warnings) {
  for (const Source& source : sources) {
    std::set<std::string> hosts;
    for (const Source& other : sources) {
      if (other.slurm_job == source.slurm_job) hosts.insert(other.host);
    }
    if (could_be_at_least(static_cast<double>(hosts.size()), source.slurm_nodes)) continue;
    warnings.push_back(fmt::format(
        "Slurm job {} spans {:.0f} nodes, but this covers {}. Run one recorder a node, with "
        "`srun --ntasks-per-node=1 gpuwhy run -o %j-%h.gpuwhy -- ...`, and give all the files to "
        "`gpuwhy explain`.",
        source.slurm_job, source.slurm_nodes,
        hosts.size() == 1 ? "only " + source.host : fmt::format("only {}", hosts.size())));
  }
}

void add_device_caveats(const GpuFindings& gpu, std::string_view format,
                        std::vector<std::string>& warnings) {
  if (gpu.has_only_trace()) {
    const auto lacks_sms = [](const KernelRow& row) {
      return known(row.fit.blocks) && !known(row.fit.sm_count);
    };
    if (std::ranges::any_of(gpu.trace->kernels, lacks_sms)) {
      warnings.emplace_back(
          "The trace does not give its GPU's SM count, so there are no waves or occupancy. Name "
          "the "
          "GPU, or one like it, with --from.");
    }
  } else if (!known(gpu.totals.start_s)) {
    warnings.emplace_back(
        "The log has no times, so there are plain means but no phases, duration or energy. Give "
        "the spacing of its samples with --interval, such as --interval 1.");
  } else if (gpu.phases.empty() && !gpu.live && format != "prometheus") {
    warnings.emplace_back(
        "One sample shows no phases. Log for longer, with `nvidia-smi ... -l 1`.");
  }
  if (gpu.rarely_sampled() && format != "prometheus") {
    warnings.emplace_back(
        "The samples are a minute or more apart, and each shows only a second, so the phases and "
        "any energy are rough. Log every second, with `nvidia-smi ... -l 1`.");
  }
  if (gpu.totals.mean_power_w > 2500) {
    warnings.emplace_back(
        "The power is more than any GPU draws. If the log has milliwatts, call the column "
        "gpu_power_mw.");
  }
  if (gpu.device.is_mig()) {
    warnings.emplace_back(
        "Power, energy, clock and temperature belong to the whole card, not to a MIG instance. "
        "Activity is relative to the instance.");
  }
  const auto contradicted = [](const Phase& p) { return counters_contradicted(p.measured); };
  if (std::ranges::any_of(gpu.phases, contradicted)) {
    warnings.push_back(fmt::format(
        "GPU {}'s counters read zero while its utilization shows work, so they were set aside. "
        "That follows a GPU fault: look for Xid messages in dmesg.",
        gpu.device.id));
  }
}

/// Utilization can be three times the kernels' own time, but not five.
bool has_untraced_work(const Phase& phase) {
  const Readings& readings = phase.measured.typical;
  const float busy = busy_pct(readings);
  return phase.length_s() >= 10 && busy >= 70 && readings[Channel::kTraced] < 0.2F * busy &&
         could_be_at_most(readings[Channel::kOtherProcesses], 0);
}

void add_trace_caveats(const GpuFindings& gpu, std::vector<std::string>& warnings) {
  if (!gpu.trace) return;
  const auto hides = [&](const Phase& phase) {
    return may_hide_graphs(phase.measured, gpu.device);
  };
  if (std::ranges::any_of(gpu.phases, hides)) {
    warnings.emplace_back(
        "By default nsys leaves out the kernels of CUDA graphs, so in this trace's empty time the "
        "GPU either waited for the host or ran graphs. If the program has graphs, profile it with "
        "--cuda-graph-trace=node. If not, show that with `nsys stats -r "
        "cuda_gpu_trace,cuda_api_sum`.");
  }
  if (std::ranges::any_of(gpu.phases, has_untraced_work)) {
    warnings.push_back(fmt::format(
        "GPU {} was busy with work that the kernel table lacks, so the verdict on that time does "
        "not use the trace. That can be a graph that is launched from the device, or a "
        "process that was not traced.",
        gpu.device.id));
  }
  const auto is_left_open = [&](const KernelRow& row) {
    Shape exact = gpu.trace->shape(row.shape);
    exact.shared_error_bytes = 0;
    return !known(row.fit.occupancy_pct) && known(launch_fit(exact, gpu.device).occupancy_pct);
  };
  if (std::ranges::any_of(gpu.trace->kernels, is_left_open)) {
    warnings.emplace_back(
        "The file rounds shared memory too coarsely to give every kernel's waves and occupancy. "
        "Export it with `nsys stats --format csv:mem=B`.");
  }
}

void add_unread_link(const GpuFindings& gpu, std::vector<std::string>& warnings) {
  const auto could_be_the_link = [](const Phase& phase) {
    const Candidates open = phase.verdict.candidates;
    return phase.is_work() && (open.has(Limiter::kHost) || open.has(Limiter::kLatency) ||
                               open.has(Limiter::kTransfer));
  };
  if (!gpu.device.has_c2c || std::ranges::none_of(gpu.phases, could_be_the_link)) return;
  warnings.emplace_back(
      "The GPU's link to the CPU is NVLink-C2C, whose traffic gpuwhy does not read. Copies show "
      "only with --kernels, and a kernel that reads the host's memory looks like `latency`.");
}

void add_untrue_readings(const Findings& findings, std::size_t index,
                         std::vector<std::string>& warnings) {
  const GpuFindings& gpu = findings.gpus[index];
  if (gpu.impossible_powers > 0) {
    warnings.push_back(fmt::format(
        "The power of {} read over three times its limit in {}. That is impossible, so those count "
        "for no mean or energy.",
        gpu_words(findings, {index}), counted(gpu.impossible_powers, "sample")));
  }
  const auto is_untrue = [&](const Phase& phase) {
    return rests_at_full_power(phase.measured, gpu.device);
  };
  if (std::ranges::any_of(gpu.phases, is_untrue)) {
    warnings.push_back(fmt::format(
        "The utilization of {} read 0% while its power was near the limit. Both cannot be true, so "
        "that time is not called idle. Look for Xid messages in dmesg.",
        gpu_words(findings, {index})));
  }
}

void add_frozen_sensor(const Findings& findings, std::size_t gpu,
                       std::vector<std::string>& warnings) {
  const std::vector<Freeze>& freezes = findings.gpus[gpu].totals.power_freezes;
  if (freezes.empty()) return;
  double frozen_s = 0;
  for (const Freeze& freeze : freezes) frozen_s += freeze.end_s - freeze.start_s;
  warnings.push_back(fmt::format(
      "The power sensor of {} looks frozen: it read {:.2f} W{} while heat or utilization moved. No "
      "verdict rests on it, and the power and energy shown cannot be trusted. A GPU reset or a "
      "reboot may revive it.",
      gpu_words(findings, {gpu}), freezes.front().power_w,
      known(frozen_s) ? " for " + format_duration(frozen_s) : ""));
}

/// A profiler's steps are the host's, which leaves them early for as long as it can queue more.
void add_short_profiler_steps(const Loop& loop, std::vector<std::string>& warnings) {
  if (!loop.is_profiled || loop.found_by != FoundBy::kRanges || !loop.replays_well()) return;
  const double step_ns = replay(loop.script).step_ns;
  if (step_ns <= 1.1 * loop.mean_ns) return;
  warnings.push_back(fmt::format(
      "The host ran ahead of the GPU, so the trace's steps end before their work does. With that "
      "work a step takes about {}, and savings are shares of this. Profile more steps.",
      format_fine_duration(step_ns / 1e9)));
}

}  // namespace

std::vector<std::string> caveats(const Findings& findings, const std::vector<Source>& sources) {
  std::vector<std::string> warnings;
  add_unwatched_nodes(sources, warnings);
  for (std::size_t i = 0; i < findings.gpus.size(); ++i) {
    add_device_caveats(findings.gpus[i], findings.source.format, warnings);
    add_trace_caveats(findings.gpus[i], warnings);
    add_unread_link(findings.gpus[i], warnings);
    add_frozen_sensor(findings, i, warnings);
    add_untrue_readings(findings, i, warnings);
  }
  if (findings.steps) add_short_profiler_steps(findings.steps->loop, warnings);
  return warnings;
}

}  // namespace gpuwhy
