#include "trace/sizes/roofline_verdict.hpp"

#include <algorithm>

#include "model/architecture.hpp"
#include "trace/launch_verdict.hpp"

namespace gpuwhy {
namespace {

// The lines are those of `judge_profile`. The bytes by the sizes are near what DRAM moves, but
// padded tiles and a clock under the highest keep the pipes busier than the FLOPs say.
constexpr double kMemoryBoundPct = detail::kSaturatedPct;
constexpr double kComputeBoundPct = 55;
constexpr double kBoundAtPowerLimitPct = 70;
constexpr double kFarFromMemoryPct = 40;
constexpr double kRampS = 3.2e-6;  // Of each launch, the SMs spend this starting and draining.

/// The share of its highest clock that the card's power limit allows under full products.
double sustained_clock_share(const GpuSpec& card) {
  const Architecture* architecture = architecture_of(card.capability);
  if (architecture == nullptr) return kMissing;
  const double mhz = 1e3 * card.power_limit_w / (architecture->mw_per_sm_mhz * card.sm_count);
  return std::min(mhz / card.boost_mhz, 1.0);
}

/// A card such as the T4 cannot come near its peak. Only a library's product that fills the card
/// is taken to be held back by that, since another kernel may as well wait at a high clock.
bool computes_at_power_limit(const AlikeLaunches& launches, const GpuSpec& card) {
  const double compute_pct = launches.roofline.compute_pct();
  return launches.is_from_library && launches.kernel.job == KernelJob::kProduct &&
         launches.fit.sm_share() == 1 && compute_pct > 2 * launches.roofline.memory_pct() &&
         compute_pct >= kBoundAtPowerLimitPct * sustained_clock_share(card);
}

/// Whether it is too brief, on too few SMs, for any of their units to be the limit.
bool never_gets_going(const AlikeLaunches& launches) {
  const double memory_pct = launches.is_floor ? kMissing : launches.roofline.memory_pct();
  // Without sizes to bear it out, it must be twice as brief.
  const double ramp_s = known(memory_pct) ? kRampS : kRampS / 2;
  double most_busy_pct = 100 * (1 - ramp_s / launches.mean_s());
  // Some of the SMs are enough to keep memory busy.
  if (memory_pct < kFarFromMemoryPct) most_busy_pct *= or_else(launches.fit.sm_share(), 1);
  return most_busy_pct < detail::kSaturatedPct;
}

/// With an odd size, a product in 16 bits loads each element alone. L1 then works several times as
/// long as the tensor cores.
bool loads_single_elements(const AlikeLaunches& launches) {
  return launches.kernel.short_load_bytes == 2 && launches.fit.sm_share() == 1;
}

/// Empty if its arithmetic and its instructions are near no limit.
std::optional<SizedCause> limit_in_sms(const AlikeLaunches& launches, const GpuSpec& card) {
  if (launches.roofline.compute_pct() >= kComputeBoundPct) return SizedCause::kPeaks;
  if (launches.roofline.issue_pct() >= detail::kSaturatedPct) return SizedCause::kInstructions;
  if (computes_at_power_limit(launches, card)) return SizedCause::kPowerLimit;
  return std::nullopt;
}

}  // namespace

SizedVerdict judge_roofline(const AlikeLaunches& launches, const GpuSpec& card, Candidates open) {
  if (open.only() != Limiter::kUnknown) return {open};
  const Roofline& roofline = launches.roofline;
  const Candidates nearer = nearer_limit(roofline.in_sms_pct(), roofline.memory_pct());
  if (const std::optional<SizedCause> cause = limit_in_sms(launches, card))
    return {nearer, nearer.has(Limiter::kCompute) ? *cause : SizedCause::kPeaks};
  // This comes before memory, since so few bytes stay in the cache.
  if (never_gets_going(launches)) return {{stalled_on(launches.fit)}};
  if (roofline.memory_pct() >= kMemoryBoundPct) return {nearer};
  if (loads_single_elements(launches)) return {{Limiter::kMemory}, SizedCause::kShortLoads};
  return {open};
}

}  // namespace gpuwhy
