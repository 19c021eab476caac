#include "analysis/advice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/evidence.hpp"
#include "analysis/judge.hpp"
#include "analysis/kernel_name.hpp"
#include "analysis/kernel_words.hpp"
#include "analysis/trace_rules.hpp"
#include "model/text.hpp"

namespace gpuwhy {
namespace {

using enum Limiter;
using detail::Counters;

/// An action, and the share of the phase's time that it could save.
struct Remedy {
  std::string action;
  double share = kMissing;
};

std::string room_to_batch(const Segment& segment, const Device& device) {
  const double spare_gib = (device.memory_mib - segment.most_memory_mib) / 1024;
  if (!(segment.most_memory_mib < device.memory_mib / 2)) return "";
  return fmt::format("; {:.0f} GiB of GPU memory are free for it", spare_gib);
}

/// The share of the SMs that had work while anything ran, by the counters or else by the trace.
double filled_pct(const Segment& segment, const Counters& c) {
  return or_else(c.while_busy(c.sm_pct), is_traced(segment) ? fill_pct(segment.typical) : kMissing);
}

Remedy underfilled_remedy(const Phase& phase, const Counters& c, const GpuFindings& gpu) {
  const Shape* kernel = main_small_kernel(phase, gpu);
  const double sms =
      kernel != nullptr ? launch_fit(*kernel, gpu.device).sm_count : gpu.device.sm_count;
  return {
      fmt::format(
          "launch {} blocks{} or batch more work{}",
          known(sms) ? fmt::format("at least {:.0f}", sms) : "more",
          kernel != nullptr ? " of " + shortened(printable(readable_name(kernel->name)), 40) : "",
          room_to_batch(phase.measured, gpu.device)),
      1 - filled_pct(phase.measured, c) / 100};
}

Remedy compute_remedy(const Phase& phase, const Counters& c, const Device& device) {
  const bool lacks_tensor_cores =
      device.name.find("GTX") != std::string::npos || device.name.find("P100") != std::string::npos;
  switch (phase.verdict.pipe) {
    case Pipe::kTensor:
      return {
          "do less arithmetic or use a narrower type (BF16, FP8), since the tensor cores are "
          "near their limit"};
    case Pipe::kFp64:
      return {"use FP32 where the precision allows", 0.5};
    case Pipe::kInteger:
      return {"cut integer work, such as divisions and 64-bit index arithmetic"};
    case Pipe::kNone:
      if (lacks_tensor_cores) return {"do less arithmetic, or use a GPU with tensor cores"};
      return {"check that matrix products use the tensor cores (mixed precision or TF32)"};
    default:
      if (c.pipe(Pipe::kTensor) >= 5)
        return {"move more of the arithmetic to the tensor cores (BF16)"};
      return {"run any matrix products in TF32 or BF16, since the tensor cores were unused", 0.75};
  }
}

Remedy host_remedy(const Segment& segment, const Counters& c, const GpuFindings& gpu) {
  const double share = 1 - c.busy_pct / 100;
  const float cores = segment.typical[Channel::kCpu];
  const float busiest = segment.typical[Channel::kBusiestProcessCpu];
  if (cores < 0.5F) {
    return {
        "find what the program waits for (disk, network, sleeps or locks), since its CPU was "
        "mostly idle too, and fetch data ahead",
        share};
  }
  if (cores >= 0.85 * gpu.host_cores) {
    return {fmt::format(
                "ask for more CPU cores or lighten the preprocessing, since all {:.0f} were busy",
                gpu.host_cores),
            share};
  }
  if (filled_pct(segment, c) < detail::kFewSmsPct) {
    return {"launch fewer, larger kernels: use CUDA graphs, torch.compile or a larger batch" +
                room_to_batch(segment, gpu.device),
            share};
  }
  if (known(c.sm_pct) && busiest >= 0.8F && cores < busiest + 0.5F) {
    return {
        "move data loading out of the main process (DataLoader num_workers), which was busy "
        "while the GPU waited",
        share};
  }
  if (known(c.sm_pct)) {
    return {"feed the GPU sooner: more loader workers, prefetching and fewer synchronisations",
            share};
  }
  return {
      "feed the GPU sooner: more loader workers, pinned memory, fewer synchronisations, and "
      "CUDA graphs if the kernels are tiny",
      share};
}

Remedy transfer_remedy(const Phase& phase, const Counters& c, const GpuFindings& gpu) {
  const double kernel_pct =
      or_else(or_else(c.engine_pct, c.sm_pct), phase.measured.typical[Channel::kKernels]);
  const double share = 1 - or_else(kernel_pct, 0) / 100;
  const bool slow = c.busy_pct < 70 || c.pcie_mib_s < 0.4 * c.pcie_peak_mib_s;
  if (or_else(pageable_share(phase, gpu), slow ? 1 : 0) >= 0.5) {
    return {"copy from pinned memory, in large pieces, and overlap the copies with kernels", share};
  }
  return {"copy less: keep data on the GPU, send a narrower type, and overlap copies with kernels",
          share};
}

std::string what_would_settle_it(const Phase& phase, const GpuFindings& gpu) {
  const Segment& segment = phase.measured;
  const Readings& r = segment.typical;
  const Candidates open = phase.verdict.candidates;
  if (segment.gap) return "";
  if (gpu.has_only_trace())
    return "profile the longest kernels with ncu, or use `gpuwhy run --counters`";
  if (segment.length_s < 1) return "run the work for a few seconds, so that it spans more samples";
  if (known(r[Channel::kSm]) || has_counters(segment)) {
    if (!gpu.live &&
        !(known(r[Channel::kSm]) && known(r[Channel::kInteger]) && known(r[Channel::kDram]) &&
          known(r[Channel::kFp32]) && known(pcie_mib_s(r)))) {
      return "log more counters (nvidia-smi dmon --gpm-metrics 1,2,3,4,5,10,11,12,13,20,21,60,61, "
             "or dcgmi dmon -e 1001,1002,1003,1004,1005,1006,1007,1008,1009,1010,1016)";
    }
    if (open.has(kCommunication) && !gpu.trace)
      return "use `gpuwhy run --kernels`, which tells collectives from other kernels";
    return "profile the longest kernels with ncu";
  }
  if (gpu.live && gpu.trace)
    return "run it with --counters (from Turing on), or profile the longest kernels with ncu";
  if (gpu.live)
    return "run it with --counters (from Turing on) or --kernels, since NVML has no counters here";
  std::vector<std::string> columns;
  if (!known(busy_pct(r))) columns.emplace_back("utilization.gpu");
  if (!known(r[Channel::kMemoryUtilization])) columns.emplace_back("utilization.memory");
  if (!known(power_w(r))) columns.emplace_back("power.draw");
  if (!known(power_limit_w(segment, gpu.device)))
    columns.emplace_back("power.limit (or give --from GPU)");
  const std::string_view counters = "use `gpuwhy run --counters --kernels`";
  if (columns.empty()) return std::string(counters);
  return fmt::format("log {} too, or {}", join_list(columns, "and"), counters);
}

Remedy remedy(const Phase& phase, const GpuFindings& gpu) {
  const Segment& segment = phase.measured;
  const Counters c = counters_of(segment, gpu.device);
  switch (phase.limiter()) {
    case kCompute:
      return compute_remedy(phase, c, gpu.device);
    case kMemory:
      return {"move fewer bytes: fuse elementwise operations (torch.compile) or use a 16-bit type",
              0.5};
    case kMixed:
      if (c.pipe(Pipe::kTensor) < 2)
        return {"try mixed precision, since the tensor cores were unused", 0.5};
      return {"fuse the memory-bound kernels (torch.compile), which take roughly " +
                  fmt::format("{:.0f}% of the time",
                              100 * c.dram_pct / (c.dram_pct + c.pipe(c.busiest_pipe()))),
              c.dram_pct / 200};
    case kUnderfilled:
      return underfilled_remedy(phase, c, gpu);
    case kLatency:
      if (c.while_busy(c.occupancy_pct) < 25) {
        return {fmt::format("run more threads on each SM, since occupancy was only {:.0f}%",
                            c.occupancy_pct)};
      }
      return {
          "look with ncu at what was not measured: caches, shared memory, atomics and special "
          "functions"};
    case kHost:
      return host_remedy(segment, c, gpu);
    case kTransfer:
      return transfer_remedy(phase, c, gpu);
    case kCommunication:
      return {"balance the ranks, overlap collectives with the work, or exchange less often",
              is_traced(segment) ? segment.typical[Channel::kCollective] / 100
                                 : 1 - c.while_busy(c.sm_pct) / 100};
    case kIdle:
      return {};
    default:
      return {what_would_settle_it(phase, gpu)};
  }
}

/// For a profile, or for work too brief to make a phase.
std::string first_kernel_advice(const GpuFindings& gpu) {
  if (!gpu.trace || gpu.trace->kernels.empty()) return "";
  const KernelRow& row = gpu.trace->kernels.front();
  const std::string action = kernel_advice(row);
  return action.empty() ? ""
                        : fmt::format("in {}, {}.", shortened(printable(row.name), 60), action);
}

}  // namespace

std::string Advice::text() const {
  if (!(saving_s >= 0.1)) return action;
  return fmt::format("{} (up to {} saved)", action, format_duration(saving_s));
}

Advice advice(const Phase& phase, const GpuFindings& gpu) {
  Remedy found = remedy(phase, gpu);
  return {std::move(found.action), found.share * phase.length_s()};
}

std::string first_advice(const GpuFindings& gpu) {
  const Group* best = nullptr;
  double best_worth_s = 0;
  for (const Group& group : gpu.groups) {
    if (!group.merged.is_work()) continue;
    // Advice with no figure still counts for something, so a long phase outranks a trifle.
    const double worth_s =
        or_else(advice(group.merged, gpu).saving_s, 0.2 * group.merged.length_s());
    if (best == nullptr || worth_s > best_worth_s) {
      best = &group;
      best_worth_s = worth_s;
    }
  }
  if (best == nullptr) return first_kernel_advice(gpu);
  const Phase& phase = best->merged;
  const std::string text = advice(phase, gpu).text();
  if (phase.verdict.candidates == Candidates::all()) return text + ".";
  if (phase.limiter() == kUnknown) {
    return fmt::format("to tell whether it is {}, {}.", candidate_words(phase.verdict.candidates),
                       text);
  }
  const std::string label = best->label.empty() ? "" : fmt::format(" '{}'", best->label);
  return fmt::format("in the {} phase{}{}, {}.", name(phase.limiter()), best->count > 1 ? "s" : "",
                     label, text);
}

std::string throttle_advice(const GpuFindings& gpu) {
  const auto severity = [](const Group& group) {
    const Throttle& throttle = group.merged.throttle;
    return std::tuple(throttle.thermal || throttle.other, throttle.power, group.merged.length_s());
  };
  const auto worst = std::ranges::max_element(gpu.groups, {}, severity);
  if (worst == gpu.groups.end() || !worst->merged.throttle.any() || worst->merged.startup)
    return "";
  const Phase& phase = worst->merged;
  const Readings& r = phase.measured.typical;

  const double lost = 1 - r[Channel::kSmClock] / gpu.device.max_sm_clock_mhz;
  std::string cost = "held the clock back";
  if (lost < 0.02) cost = "cost under 2% of the clock";
  if (lost >= 0.02)
    cost = fmt::format("held the clock {:.0f}% under its {:.0f} MHz", 100 * lost,
                       gpu.device.max_sm_clock_mhz);
  const std::string time = format_duration(phase.length_s());
  if (phase.throttle.thermal) {
    const float heat = r[Channel::kTemperature];
    return fmt::format("heat{} {} for {}; have the cooling checked.",
                       known(heat) ? fmt::format(" ({:.0f} °C)", heat) : "", cost, time);
  }
  if (phase.throttle.other) {
    return fmt::format("a hardware slowdown {} for {}; have the power supply checked.", cost, time);
  }
  const double limit_w = power_limit_w(phase.measured, gpu.device);
  return fmt::format("the {}power cap {} for {}{}.",
                     known(limit_w) ? fmt::format("{:.0f} W ", limit_w) : "", cost, time,
                     phase.limiter() == kMemory ? ", which costs memory-bound work little" : "");
}

std::string pause_advice(const GpuFindings& gpu) {
  double paused_s = 0;
  double working_s = 0;
  double since_work_s = 0;
  for (const Phase& phase : gpu.phases) {
    if (phase.is_work()) {
      if (working_s > 0) paused_s += since_work_s;
      working_s += phase.length_s();
      since_work_s = 0;
    } else if (phase.limiter() == kIdle) {
      since_work_s += phase.length_s();
    }
  }
  if (paused_s < 10 || paused_s < working_s / 3) return "";
  return fmt::format(
      "the GPU sat idle for {} between stretches of work; overlap what the host does then.",
      format_duration(paused_s));
}

}  // namespace gpuwhy
