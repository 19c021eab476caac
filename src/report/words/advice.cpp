#include "report/words/advice.hpp"

#include <fmt/format.h>

#include "analysis/verdicts/stops.hpp"
#include "base/text.hpp"
#include "report/words/evidence.hpp"
#include "trace/kernel_name.hpp"

namespace gpuwhy {
namespace {

using advice::Advice;
using advice::Evidence;

std::string kernel_words(const Shape& kernel, std::size_t width) {
  return shortened(printable(readable_name(kernel.name)), width);
}

std::string room_to_batch(const Evidence& evidence) {
  if (!known(evidence.free_memory_mib)) return "";
  return fmt::format("; {:.0f} GiB of GPU memory are free for it", evidence.free_memory_mib / 1024);
}

std::string more_blocks_words(const Advice& advice) {
  const double blocks = advice.evidence.blocks_wanted;
  const Shape* kernel = advice.place.kernel;
  return fmt::format("launch {} blocks{} or batch more work{}",
                     known(blocks) ? fmt::format("at least {:.0f}", blocks) : "more",
                     kernel != nullptr ? " of " + kernel_words(*kernel, 40) : "",
                     room_to_batch(advice.evidence));
}

std::string for_occupancy(const Evidence& evidence) {
  return fmt::format(", to raise the occupancy above {:.0f}%", evidence.occupancy_pct);
}

std::string operator_words(const Evidence& evidence) {
  return shortened(printable(evidence.operator_name), 60);
}

std::string since_idle(const Evidence& evidence, const std::string& when) {
  return fmt::format(", since {:.0f}% of the GPU's idle time passed {}", 100 * evidence.idle_share,
                     when);
}

std::string more_columns_words(const Evidence& evidence) {
  std::vector<std::string> columns;
  for (const Channel channel : evidence.unlogged) {
    if (channel == Channel::kUtilization) columns.emplace_back("utilization.gpu");
    if (channel == Channel::kMemoryUtilization) columns.emplace_back("utilization.memory");
    if (channel == Channel::kPower) columns.emplace_back("power.draw");
    if (channel == Channel::kPowerLimit) columns.emplace_back("power.limit (or give --from GPU)");
  }
  const std::string log_more =
      columns.empty() ? "" : "log " + join_list(columns, "and") + " too, or ";
  return log_more + "use `gpuwhy run --counters --kernels`";
}

/// The narrow types that the card's tensor cores take. BF16 and TF32 came with Ampere, FP8 with
/// Ada.
struct TensorTypes {
  std::string_view sixteen_bits = "BF16";
  std::string_view for_products = "TF32 or BF16";
  std::string_view settings = "mixed precision or TF32";
  std::string_view narrowest = "BF16, FP8";
};

TensorTypes tensor_types(double capability) {
  if (capability < 7.5) return {"FP16", "FP16", "mixed precision in FP16", "FP16"};
  if (capability < 8) return {"FP16", "FP16", "mixed precision in FP16", "FP16, INT8"};
  if (capability < 8.85) return {.narrowest = "BF16, INT8"};
  return {};
}

std::string action_words(const Advice& advice) {
  using enum advice::Remedy;
  const Evidence& evidence = advice.evidence;
  const TensorTypes types = tensor_types(evidence.capability);
  switch (advice.remedy) {
    case kRelieveTensorCores:
      return fmt::format(
          "do less arithmetic or use a narrower type ({}), since the tensor cores are "
          "near their limit",
          types.narrowest);
    case kUseFp32:
      return "use FP32 where the precision allows";
    case kCutIntegerWork:
      return "cut integer work, such as divisions and 64-bit index arithmetic";
    case kGetTensorCores:
      return "do less arithmetic, or use a GPU with tensor cores";
    case kCheckTensorCores:
      return fmt::format("check that matrix products use the tensor cores ({})", types.settings);
    case kUseTensorCoresMore:
      return fmt::format("move more of the arithmetic to the tensor cores ({})",
                         types.sixteen_bits);
    case kUseTensorCores:
      return fmt::format("run any matrix products in {}, since the tensor cores were unused",
                         types.for_products);
    case kUseMixedPrecision:
      return "try mixed precision, since the tensor cores were unused";
    case kMoveFewerBytes:
      return "move fewer bytes: fuse elementwise operations (torch.compile) or use a 16-bit type";
    case kFuseKernels:
      return fmt::format(
          "fuse the memory-bound kernels (torch.compile), which take roughly {:.0f}% of the time",
          evidence.memory_bound_pct);
    case kLaunchMoreBlocks:
      return more_blocks_words(advice);
    case kGiveLargerProblem:
      return "give the library a larger problem, as with a larger batch" + room_to_batch(evidence);
    case kRunMoreThreads:
      return fmt::format("run more threads on each SM, since occupancy was only {:.0f}%",
                         evidence.occupancy_pct);
    case kProfileStalls:
      return "use `gpuwhy run --kernels --counters`, which measures each kernel, and the caches "
             "and special functions too";
    case kSeeStalledKernels:
      return "start with the kernels that have the most headroom, in the table of kernels";
    case kFindTheWait:
      return "find what the program waits for (disk, network, sleeps or locks), since its CPU was "
             "mostly idle too, and fetch data ahead";
    case kGetMoreCores:
      return fmt::format(
          "ask for more CPU cores or lighten the preprocessing, since all {:.0f} were busy",
          evidence.host_cores);
    case kLaunchFewerKernels:
      return fmt::format(
          "launch fewer, larger kernels: use CUDA graphs, torch.compile or a larger batch{}",
          room_to_batch(evidence));
    case kUseLoaderWorkers:
      return "move data loading out of the main process (DataLoader num_workers), which was busy "
             "while the GPU waited";
    case kFeedSooner:
      return "feed the GPU sooner: more loader workers, prefetching and fewer synchronisations";
    case kFeedSoonerOrUseGraphs:
      return "feed the GPU sooner: more loader workers, pinned memory, fewer synchronisations, and "
             "CUDA graphs if the kernels are tiny";
    case kOverlapPauses:
      return "overlap what the host does then";
    case kStartLoaderWorkers:
      return "load data in other processes (DataLoader num_workers)" +
             since_idle(evidence, "while the loader ran in the main one");
    case kSpeedUpLoader:
      return "add loader workers or lighten their work" +
             since_idle(evidence, "while the loop waited for them");
    case kReadFewerValues:
      return "keep values on the GPU and read them together, not singly (.item(), `if tensor`)" +
             since_idle(evidence, "around " + operator_words(evidence));
    case kWaitLess:
      return "synchronise less often" +
             since_idle(evidence, "around the waits in " + operator_words(evidence));
    case kSpeedUpHostWork:
      return "speed up the host's own work, or overlap it with the GPU's" +
             since_idle(evidence, evidence.operator_name.empty()
                                      ? "in long pauses between launches"
                                      : "during " + operator_words(evidence));
    case kLightenEncoding:
      return "relieve the video encoder: use a faster preset, fewer pixels or frames, or a GPU "
             "with more encoders";
    case kLightenDecoding:
      return "relieve the video decoder: decode fewer pixels or frames, decode some streams on the "
             "CPU, or use a GPU with more decoders";
    case kPinMemory:
      return "copy from pinned memory, in large pieces, and overlap the copies with kernels";
    case kCopyLess:
      return "copy less: keep data on the GPU, send a narrower type, and overlap copies with "
             "kernels";
    case kBalanceRanks:
      return "balance the ranks, overlap collectives with the work, or exchange less often";
    case kStopTakingTurns:
      return "see whether the GPUs take turns on a model that is split across them, since together "
             "they do one GPU's work; if so, pipeline smaller batches or use tensor parallelism";
    case kFreeTheClock:
      return fmt::format(
          "find out why the busy GPU is stuck at its idle clock, {:.0f}% under its top one: a "
          "locked clock, a laptop's battery, or a fault that a reset may clear",
          100 * evidence.lost_clock_share);
    case kCheckCooling:
      return "have the cooling checked";
    case kCheckPowerSupply:
      return "have the power supply checked";
    case kAcceptPowerCap:
      return "";
    case kFillSms:
      return fmt::format("launch at least {:.0f} blocks", evidence.blocks_wanted);
    case kFillWave:
      return fmt::format("launch {} blocks, so that more warps hide the waiting",
                         with_commas(evidence.blocks_wanted));
    case kRoundGrid:
      return fmt::format(
          "make the grid a multiple of {} blocks, since its last wave is only {:.0f}% full",
          with_commas(evidence.blocks_wanted), evidence.last_wave_pct);
    case kUseFewerRegisters:
      return "use fewer registers" + for_occupancy(evidence);
    case kUseLessSharedMemory:
      return "use less shared memory" + for_occupancy(evidence);
    case kUseLargerBlocks:
      return "use larger blocks" + for_occupancy(evidence);
    case kProfileWarps:
      return "see what its warps wait for, with ncu --set full";
    case kReuseData:
      return "move fewer bytes, or reuse them from registers and shared memory";
    case kDoLessArithmetic:
      return "do less arithmetic, or use a narrower type";
    case kPadSizes:
      return "pad the product's sizes to multiples of 8";
    case kCompileOperator:
      return "try torch.compile, whose kernels know the sizes and so need fewer instructions";
    case kProfileOrCount:
      return "use `gpuwhy run --kernels --counters`, or profile the longest kernels with ncu";
    case kShowGraphs:
      return "profile with `nsys profile --cuda-graph-trace=node`, and export with `nsys stats -r "
             "cuda_gpu_trace,cuda_api_sum`";
    case kFindUnseenWork:
      return "record it with `gpuwhy run --kernels`: another process may share the GPU, or the "
             "profiler missed work, such as a CUDA graph's";
    case kRunLonger:
      return "run the work for a few seconds, so that it spans more samples";
    case kLogMoreCounters:
      return "log more counters (nvidia-smi dmon --gpm-metrics 1,2,3,4,5,10,11,12,13,20,21,60,61, "
             "or dcgmi dmon -e 1001,1002,1003,1004,1005,1006,1007,1008,1009,1010,1016)";
    case kTraceCollectives:
      return "use `gpuwhy run --kernels`, which tells collectives from other kernels";
    case kProfileKernels:
      return "use `gpuwhy run --kernels --counters`, which gives each kernel a limiter";
    case kCountOrProfile:
      return "run it with --counters (from Turing on), or profile the longest kernels with ncu";
    case kCountOrTrace:
      return "run it with --counters (from Turing on) or --kernels, since NVML has no counters "
             "here";
    case kLogMoreColumns:
      return more_columns_words(evidence);
  }
  return "";
}

std::string with_saving(const Advice& advice) {
  if (could_be_below(advice.saving.most_s, 0.1)) return action_words(advice);
  return fmt::format("{} (up to {} saved)", action_words(advice),
                     format_duration(advice.saving.most_s));
}

std::string lost_clock_words(double lost_share, const Device& device) {
  if (!known(lost_share)) return "held the clock back";
  if (lost_share < 0.02) return "cost under 2% of the clock";
  return fmt::format("held the clock {:.0f}% under its {:.0f} MHz", 100 * lost_share,
                     device.max_sm_clock_mhz);
}

}  // namespace

std::string remedy_words(const std::optional<Advice>& advice) {
  return advice ? action_words(*advice) : "";
}

std::string phase_advice(const Phase& phase, const GpuFindings& gpu) {
  if (gpu.waits_for_slow_gpu && phase.limiter() == Limiter::kCommunication) return "";
  const std::optional<Advice> advice = advice::for_phase(phase, gpu);
  return advice ? with_saving(*advice) : "";
}

std::string first_advice(const GpuFindings& gpu) {
  if (const std::optional<Stop> stop = stop_of(gpu)) {
    return fmt::format(
        "see in the job's output whether it hangs, has failed or has no more GPU work, and have it "
        "end when its work does (up to {} saved).",
        format_duration(stop->idle_s));
  }
  const std::optional<Advice> advice = advice::first_for(gpu);
  if (!advice || gpu.waits_for_slow_gpu) return "";
  const Group* group = advice->place.group;
  if (group == nullptr)
    return fmt::format("in {}, {}.", kernel_words(*advice->place.kernel, 60),
                       action_words(*advice));

  const Verdict& verdict = group->merged.verdict;
  const std::string text = with_saving(*advice);
  if (verdict.candidates == Candidates::all() || advice->kind == advice::Kind::kThrottle)
    return text + ".";
  if (verdict.limiter() == Limiter::kUnknown)
    return fmt::format("to tell whether it is {}, {}.", candidate_words(verdict.candidates), text);
  const std::string label = group->label.empty() ? "" : fmt::format(" '{}'", group->label);
  return fmt::format("in the {} phase{}{}, {}.", name(verdict.limiter()),
                     group->count > 1 ? "s" : "", label, text);
}

std::string throttle_advice(const GpuFindings& gpu) {
  const std::optional<Advice> advice = advice::for_throttling(gpu);
  if (!advice) return "";
  const Evidence& evidence = advice->evidence;
  const std::string cost = lost_clock_words(evidence.lost_clock_share, gpu.device) + " for " +
                           format_duration(evidence.time_s);
  if (advice->remedy == advice::Remedy::kCheckCooling) {
    const double heat_c = evidence.temperature_c;
    return fmt::format("heat{} {}; {}.", known(heat_c) ? fmt::format(" ({:.0f} °C)", heat_c) : "",
                       cost, action_words(*advice));
  }
  if (advice->remedy == advice::Remedy::kCheckPowerSupply)
    return fmt::format("a hardware slowdown {}; {}.", cost, action_words(*advice));
  const double limit_w = evidence.power_limit_w;
  const bool memory_bound = advice->place.phase->limiter() == Limiter::kMemory;
  return fmt::format("the {}power cap {}{}.",
                     known(limit_w) ? fmt::format("{:.0f} W ", limit_w) : "", cost,
                     memory_bound ? ", which costs memory-bound work little" : "");
}

std::string pause_advice(const GpuFindings& gpu) {
  const std::optional<Advice> advice = advice::for_pauses(gpu);
  if (!advice) return "";
  return fmt::format("the GPU sat idle for {} between stretches of work; {}.",
                     format_duration(advice->evidence.time_s), action_words(*advice));
}

}  // namespace gpuwhy
