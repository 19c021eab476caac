#include "trace/counters/headroom.hpp"

namespace gpuwhy {
namespace {

double share_of_nearest_limit(const KernelRow& row) {
  if (row.counted) return nearest_limit(row.counted->means).share();
  const auto nearer = [](double compute_pct, double memory_pct) {
    return std::fmax(Limit{Counter::kIssue, compute_pct}.share(),
                     Limit{Counter::kDram, memory_pct}.share());
  };
  if (row.profile) return nearer(row.profile->compute_pct, row.profile->memory_pct);
  // Sizes give only the least that a kernel must do, so one that seems far off may not be.
  const Limiter limiter = row.verdict.limiter();
  if (limiter != Limiter::kCompute && limiter != Limiter::kMemory) return kMissing;
  if (row.sized_cause == SizedCause::kShortLoads) return kMissing;
  return nearer(row.roofline.in_sms_pct(), row.roofline.memory_pct());
}

}  // namespace

double headroom_share(const KernelRow& row) {
  if (row.verdict.limiter() == Limiter::kCommunication) return kMissing;
  const double share = share_of_nearest_limit(row);
  return 1 - left_at_limit(share, row.seconds / static_cast<double>(row.calls));
}

double headroom_share(const Trace& trace, std::uint32_t shape, double duration_ns) {
  const Counted* counted = counted_of(trace.groups, {shape, duration_ns});
  if (counted == nullptr) return kMissing;
  return 1 - left_at_limit(nearest_limit(counted->means).share(), duration_ns / 1e9);
}

}  // namespace gpuwhy
