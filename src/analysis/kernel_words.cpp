#include "analysis/kernel_words.hpp"

#include <fmt/format.h>

#include "analysis/evidence.hpp"
#include "analysis/judge.hpp"
#include "analysis/trace_rules.hpp"
#include "model/text.hpp"

namespace gpuwhy {
namespace {

using enum Limiter;

std::string cap_advice(const LaunchFit& fit) {
  if (!(fit.occupancy_pct <= 50)) return "";
  const std::string_view action = fit.cap == OccupancyCap::kRegisters ? "use fewer registers"
                                  : fit.cap == OccupancyCap::kSharedMemory
                                      ? "use less shared memory"
                                      : "use larger blocks";
  return fmt::format("{}, to raise the occupancy above {:.0f}%", action, fit.occupancy_pct);
}

}  // namespace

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
  if (limiter == kCommunication) return "a collective, which spins while it waits";
  if (row.verdict.confidence != Confidence::kMeasured || !row.profile || limiter == kUnderfilled)
    return grid_words(row.fit);
  const Profile& profile = *row.profile;
  const float dram = profile.readings[Channel::kDram];
  std::string words =
      fmt::format("SMs {:.0f}%, memory {:.0f}%", profile.compute_pct, profile.memory_pct);
  if (limiter == kMemory && dram < profile.memory_pct - 10)
    words += fmt::format(" (caches; DRAM {:.0f}%)", dram);
  if (row.verdict.pipe != Pipe::kNone) words += fmt::format("; {}", pipe_words(row.verdict.pipe));
  return words;
}

std::string kernel_advice(const KernelRow& row) {
  const LaunchFit& fit = row.fit;
  switch (row.verdict.limiter()) {
    case kUnderfilled:
      return fmt::format("launch at least {:.0f} blocks", fit.sm_count);
    case kLatency:
      if (fit.waves() < 0.9)
        return fmt::format("launch {} blocks, so that more warps hide the waiting",
                           with_commas(fit.blocks_to_fill()));
      return fit.occupancy_pct <= 50 ? cap_advice(fit)
                                     : "see what its warps wait for, with ncu --set full";
    case kMemory:
      return "move fewer bytes, or reuse them from registers and shared memory";
    case kCompute:
      return "do less arithmetic, or use a narrower type";
    case kCommunication:
      return "";
    default:
      if (!(fit.tail_share() >= 0.2)) return "";
      return fmt::format(
          "make the grid a multiple of {} blocks, since its last wave is only {:.0f}% full",
          with_commas(fit.blocks_to_fill()), 100 * (fit.waves() - std::floor(fit.waves())));
  }
}

const Shape* main_small_kernel(const Phase& phase, const GpuFindings& gpu) {
  for (const ShapeTime& time : phase.shapes) {
    const Shape& shape = gpu.trace->shape(time.shape);
    if (shape.kind == EventKind::kKernel && launch_fit(shape, gpu.device).sm_share() < 0.7)
      return &shape;
  }
  return nullptr;
}

double pageable_share(const Phase& phase, const GpuFindings& gpu) {
  Mean pageable;
  for (const ShapeTime& time : phase.shapes) {
    const Shape& shape = gpu.trace->shape(time.shape);
    if (shape.kind == EventKind::kCopyIn || shape.kind == EventKind::kCopyOut)
      pageable.add(shape.pageable ? 1 : 0, time.seconds);
  }
  return pageable.value();
}

std::string traced_evidence(const Phase& phase, const GpuFindings& gpu) {
  const Readings& r = phase.measured.typical;
  if (!is_traced(phase.measured)) return "";
  const Shape* small = main_small_kernel(phase, gpu);
  if (phase.limiter() == kUnderfilled && small != nullptr)
    return grid_words(launch_fit(*small, gpu.device));
  if (phase.limiter() == kCommunication)
    return fmt::format("only collectives ran for {:.0f}% of the time", r[Channel::kCollective]);
  if (phase.limiter() == kTransfer && !known(pcie_mib_s(r))) {
    return fmt::format("only {}copies ran for {:.0f}% of the time",
                       pageable_share(phase, gpu) >= 0.5 ? "pageable " : "",
                       r[Channel::kTraced] - r[Channel::kKernels]);
  }
  if (has_counters(phase.measured) || !known(fill_pct(r))) return "";
  const std::string filled = fmt::format("grids filled {:.0f}% of the SMs", fill_pct(r));
  if (phase.limiter() == kLatency) return filled + ", at near-idle power";
  return phase.limiter() == kUnknown || phase.limiter() == kUnderfilled ? filled : "";
}

}  // namespace gpuwhy
