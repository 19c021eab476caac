#include "trace/launch_verdict.hpp"

#include <algorithm>

#include "trace/kernel_name.hpp"

namespace gpuwhy {

using enum Limiter;

constexpr double kFilledShare = 0.7;  // Of the SMs.

Verdict judge_launch(const Shape& shape, const LaunchFit& fit) {
  if (is_collective(shape.name)) return {{kCommunication}};
  if (leaves_most_sms_empty(fit)) return {{kUnderfilled}};
  Candidates open{kCompute, kMemory, kLatency};
  if (could_be_below(fit.sm_share(), kFilledShare)) open.add(kUnderfilled);
  return {open};
}

Limiter stalled_on(const LaunchFit& fit) {
  return fit.sm_share() < kFilledShare ? kUnderfilled : kLatency;
}

// The lines are those of Nsight Compute's own rule: 60%, 80%, and 10 points between the two.
Candidates nearer_limit(double compute_pct, double memory_pct) {
  if (std::max(compute_pct, memory_pct) < 80 && std::abs(compute_pct - memory_pct) < 10)
    return {kCompute, kMemory};
  return {compute_pct > memory_pct ? kCompute : kMemory};
}

Verdict judge_profile(const Profile& profile, const LaunchFit& fit) {
  const double compute = profile.compute_pct;
  const double memory = profile.memory_pct;
  if (!known(compute) || !known(memory)) return judge_launch({}, fit);
  Verdict verdict{nearer_limit(compute, memory), Confidence::kMeasured};
  if (std::max(compute, memory) < detail::kSaturatedPct) verdict.candidates = {stalled_on(fit)};
  const detail::Counters counters{.pipe_pct = pipe_shares(profile.readings)};
  if (verdict.limiter() == kCompute && counters.pipe(counters.busiest_pipe()) >= 0.7 * compute)
    verdict.pipe = counters.busiest_pipe();
  return verdict;
}

}  // namespace gpuwhy
