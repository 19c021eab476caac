#include "report/words/kernel_words.hpp"

#include <fmt/format.h>

#include "analysis/verdicts/judge.hpp"
#include "analysis/verdicts/trace_rules.hpp"
#include "base/text.hpp"
#include "report/words/evidence.hpp"

namespace gpuwhy {
namespace {

constexpr const char* kShortLoads = "an odd size makes it load single elements, which fills L1";

std::string roofline_words(const KernelRow& row) {
  const Roofline& roofline = row.roofline;
  const Limiter limiter = row.verdict.limiter();
  std::string words = limiter == Limiter::kUnknown ? "" : std::string(name(limiter)) + "; ";
  words += "by its sizes, ";
  if (roofline.compute_s > 0)
    words += fmt::format("{:.0f}% of the peak FLOP/s and ", roofline.compute_pct());
  if (row.sized_cause == SizedCause::kInstructions)
    words += fmt::format("{:.0f}% of the instructions that the SMs can issue and ",
                         roofline.issue_pct());
  words += fmt::format("{:.0f}% of DRAM's bandwidth", roofline.memory_pct());
  if (row.sized_cause == SizedCause::kShortLoads) return words + "; " + kShortLoads;
  if (row.sized_cause == SizedCause::kPowerLimit)
    return words + "; the card's power limit keeps it from its peak";
  return roofline.memory_pct() > 100 ? words + ", so its data stays in a cache" : words;
}

std::string counted_words(const Counted& counted) {
  const Limit nearest = nearest_limit(counted.means);
  const Limit other =
      nearest.is_of_memory() ? busiest_in_sms(counted.means) : busiest_in_memory(counted.means);
  std::string words = limit_words(nearest);
  if (const float error = counted.errors[nearest.unit]; error >= 1.5F)
    words += fmt::format(" ± {:.0f}", error);
  if (nearest.is_of_memory() && nearest.unit != Counter::kDram)
    words += ", " + limit_words({Counter::kDram, counted.means[Counter::kDram]});
  return known(other.pct) ? words + ", " + limit_words(other) : words;
}

}  // namespace

std::string limit_words(const Limit& limit) {
  constexpr std::array<std::string_view, kCounterCount> kUnits = {"clock",
                                                                  "engine",
                                                                  "SMs",
                                                                  "warps",
                                                                  "instruction issue",
                                                                  "tensor cores",
                                                                  "FP32 units",
                                                                  "FP64 units",
                                                                  "FP16 units",
                                                                  "integer units",
                                                                  "special functions",
                                                                  "integer multipliers",
                                                                  "DRAM",
                                                                  "L2",
                                                                  "L2",
                                                                  "L1",
                                                                  "shared memory"};
  return fmt::format("{} {:.0f}%", kUnits[static_cast<std::size_t>(limit.unit)], limit.pct);
}

std::string grid_words(const LaunchFit& fit) {
  if (!known(fit.sm_share())) return "";
  std::string words = fmt::format("{} block{} on {:.0f} SMs", with_commas(fit.blocks),
                                  fit.blocks == 1 ? "" : "s", fit.sm_count);
  if (fit.waves() < 1)
    words += fmt::format("; {} would fill it", with_commas(fit.blocks_to_fill()));
  return words;
}

std::string kernel_evidence(const KernelRow& row) {
  const Limiter limiter = row.verdict.limiter();
  if (limiter == Limiter::kCommunication) return "a collective, which spins while it waits";
  if (limiter != Limiter::kUnderfilled && row.counted) return counted_words(*row.counted);
  if (limiter != Limiter::kUnderfilled && known(row.roofline.memory_pct()))
    return roofline_words(row);
  if (row.sized_cause == SizedCause::kShortLoads) return kShortLoads;
  if (row.verdict.confidence != Confidence::kMeasured || !row.profile ||
      limiter == Limiter::kUnderfilled)
    return grid_words(row.fit);
  const Profile& profile = *row.profile;
  const float dram = profile.readings[Channel::kDram];
  std::string words =
      fmt::format("SMs {:.0f}%, memory {:.0f}%", profile.compute_pct, profile.memory_pct);
  if (limiter == Limiter::kMemory && dram < profile.memory_pct - 10)
    words += fmt::format(" (caches; DRAM {:.0f}%)", dram);
  if (row.verdict.pipe != Pipe::kNone) words += fmt::format("; {}", pipe_words(row.verdict.pipe));
  return words;
}

std::string traced_evidence(const Phase& phase, const GpuFindings& gpu) {
  const Readings& readings = phase.measured.typical;
  if (may_hide_graphs(phase.measured, gpu.device))
    return fmt::format("empty for {:.0f}% of the time: the host, or CUDA graphs",
                       100 - busy_pct(readings));
  if (idles_with_work_queued(phase.measured, gpu.device))
    return fmt::format("empty for {:.0f}% of the time, with its next work already launched",
                       100 - busy_pct(readings));
  if (!is_traced(phase.measured)) return "";
  const Shape* small = main_small_kernel(phase, gpu);
  if (phase.limiter() == Limiter::kUnderfilled && small != nullptr)
    return grid_words(launch_fit(*small, gpu.device));
  if (phase.limiter() == Limiter::kCommunication)
    return fmt::format("only collectives ran for {:.0f}% of the time",
                       readings[Channel::kCollective]);
  if (phase.limiter() == Limiter::kTransfer && !known(pcie_mib_s(readings))) {
    return fmt::format("only {}copies ran for {:.0f}% of the time",
                       pageable_share(phase, gpu) >= 0.5 ? "pageable " : "",
                       readings[Channel::kTraced] - readings[Channel::kKernels]);
  }
  if (has_counters(phase.measured) || !known(fill_pct(readings))) return "";
  const std::string filled = fmt::format("grids filled {:.0f}% of the SMs", fill_pct(readings));
  if (phase.limiter() == Limiter::kLatency) return filled + ", at near-idle power";
  return phase.limiter() == Limiter::kUnknown || phase.limiter() == Limiter::kUnderfilled ? filled
                                                                                          : "";
}

}  // namespace gpuwhy
