#include "analysis/trace_rules.hpp"

#include "analysis/judge.hpp"
#include "analysis/kernel_name.hpp"

namespace gpuwhy {
namespace {

using enum Limiter;

constexpr Candidates kOnFullGrid{kCompute, kMemory, kMixed, kLatency};

double collective_share(const Readings& r) { return r[Channel::kCollective] / r[Channel::kTraced]; }

}  // namespace

bool is_traced(const Segment& segment) {
  const Readings& r = segment.typical;
  // Utilization adds about 2 µs to every launch, so it can be three times the kernels' own time.
  const float sensed = busy_pct(r);
  return r[Channel::kTraced] > 0 && !(r[Channel::kTraced] < (sensed < 70 ? 0.2F : 0.7F) * sensed) &&
         !(r[Channel::kOtherProcesses] > 0 && r[Channel::kTraced] < 0.95F * sensed);
}

double fill_pct(const Readings& r) {
  const double own_pct = r[Channel::kKernels] - r[Channel::kCollective];
  return own_pct > 0 ? std::min(100 * r[Channel::kFill] / own_pct, 100.0) : kMissing;
}

Candidates traced_candidates(const Segment& segment, bool sawtooth, Candidates by_power) {
  const Readings& r = segment.typical;
  const double busy = larger(busy_pct(r), r[Channel::kTraced]);
  const double copying = r[Channel::kTraced] - r[Channel::kKernels];
  if (copying >= 50) return {kTransfer};
  if (detail::waits_for_host(busy, sawtooth))
    return copying >= 25 ? Candidates{kHost, kTransfer} : Candidates{kHost};
  if (collective_share(r) >= 0.5) return {kCommunication};
  if (by_power.only() == kMemory) return by_power;

  const double fill = fill_pct(r);
  Candidates open{kUnderfilled};
  if (!(fill < detail::kFewSmsPct)) {
    open = by_power;
    for (const Limiter settled : {kUnderfilled, kHost, kTransfer, kCommunication})
      open.remove(settled);
    if (!(fill >= 70)) open.add(kUnderfilled);
    if (by_power.only() == kCompute) return by_power;
  }
  if (busy < 85) open.add(kHost);
  if (copying >= 25) open.add(kTransfer);
  if (collective_share(r) >= 0.25) open.add(kCommunication);
  return open;
}

Candidates with_collectives_settled(const Segment& segment, Candidates open) {
  const double share = collective_share(segment.typical);
  if (share >= 0.5 && segment.typical[Channel::kTraced] >= 70) return {kCommunication};
  if (share < 0.1 && open.only() == kUnknown) open.remove(kCommunication);
  return open;
}

Verdict judge_launch(const Shape& shape, const LaunchFit& fit) {
  if (is_collective(shape.name)) return {{kCommunication}};
  if (leaves_most_sms_empty(fit)) return {{kUnderfilled}};
  Candidates open = kOnFullGrid;
  open.remove(kMixed);
  if (!(fit.sm_share() >= 0.7)) open.add(kUnderfilled);
  return {open};
}

// The lines are those of Nsight Compute's own rule: 60%, 80%, and 10 points between the two.
Verdict judge_profile(const Profile& profile, const LaunchFit& fit) {
  const double compute = profile.compute_pct;
  const double memory = profile.memory_pct;
  if (!known(compute) || !known(memory)) return judge_launch({}, fit);
  Verdict verdict{{compute > memory ? kCompute : kMemory}, Confidence::kMeasured};
  const double busiest = std::max(compute, memory);
  if (busiest < detail::kSaturatedPct) {
    verdict.candidates = {fit.sm_share() < 0.7 ? kUnderfilled : kLatency};
  } else if (busiest < 80 && std::abs(compute - memory) < 10) {
    verdict.candidates = {kCompute, kMemory};
  }
  const detail::Counters counters = counters_of({.typical = profile.readings}, Device{});
  if (verdict.limiter() == kCompute && counters.pipe(counters.busiest_pipe()) >= 0.7 * compute)
    verdict.pipe = counters.busiest_pipe();
  return verdict;
}

}  // namespace gpuwhy
