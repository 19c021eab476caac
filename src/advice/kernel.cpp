#include "advice/rules.hpp"

namespace gpuwhy::advice {
namespace {

Advice for_stalled_kernel(const LaunchFit& fit) {
  Advice advice{
      .kind = Kind::kLatency,
      .evidence = {.blocks_wanted = fit.blocks_to_fill(), .occupancy_pct = fit.occupancy_pct}};
  if (fit.waves() < 0.9) {
    advice.remedy = Remedy::kFillWave;
  } else if (could_be_above(fit.occupancy_pct, 50)) {
    advice.remedy = Remedy::kProfileWarps;
  } else if (fit.cap == OccupancyCap::kRegisters) {
    advice.remedy = Remedy::kUseFewerRegisters;
  } else if (fit.cap == OccupancyCap::kSharedMemory) {
    advice.remedy = Remedy::kUseLessSharedMemory;
  } else {
    advice.remedy = Remedy::kUseLargerBlocks;
  }
  return advice;
}

std::optional<Advice> for_own_kernel(const KernelRow& row) {
  const LaunchFit& fit = row.fit;
  switch (row.verdict.limiter()) {
    case Limiter::kUnderfilled:
      return Advice{Kind::kUnderfilled, Remedy::kFillSms, {.blocks_wanted = fit.sm_count}};
    case Limiter::kLatency:
      return for_stalled_kernel(fit);
    case Limiter::kMemory:
      return Advice{Kind::kBandwidth, Remedy::kReuseData};
    case Limiter::kCompute:
      return Advice{Kind::kArithmetic, Remedy::kDoLessArithmetic};
    case Limiter::kCommunication:
      return std::nullopt;
    default:
      if (could_be_below(fit.tail_share(), 0.2)) return std::nullopt;
      return Advice{.kind = Kind::kTail,
                    .remedy = Remedy::kRoundGrid,
                    .evidence = {.blocks_wanted = fit.blocks_to_fill(),
                                 .last_wave_pct = 100 * (fit.waves() - std::floor(fit.waves()))},
                    .saving = {.most_s = fit.tail_share() * row.seconds}};
  }
}

}  // namespace

std::optional<Advice> for_kernel(const KernelRow& row) {
  if (row.sized_cause == SizedCause::kShortLoads)
    return Advice{Kind::kBandwidth, Remedy::kPadSizes};
  if (row.sized_cause == SizedCause::kInstructions)
    return Advice{Kind::kArithmetic, Remedy::kCompileOperator};
  std::optional<Advice> advice = for_own_kernel(row);
  if (!advice || !row.is_from_library) return advice;
  // Its grid, registers and shared memory are not the user's to choose.
  if (advice->kind == Kind::kTail) return std::nullopt;
  if (advice->kind == Kind::kUnderfilled || advice->remedy == Remedy::kFillWave) {
    advice->remedy = Remedy::kGiveLargerProblem;
  } else if (advice->kind == Kind::kLatency) {
    advice->remedy = Remedy::kProfileWarps;
  }
  return advice;
}

}  // namespace gpuwhy::advice
