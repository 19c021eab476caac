#pragma once

#include <gpuwhy/detail/counter_rules.hpp>

#include "trace/occupancy.hpp"

namespace gpuwhy {

inline bool leaves_most_sms_empty(const LaunchFit& fit) {
  return 100 * fit.sm_share() < detail::kFewSmsPct;
}

/// From a launch's name and grid alone.
Verdict judge_launch(const Shape& shape, const LaunchFit& fit);

/// For launches that are near no limit.
Limiter stalled_on(const LaunchFit& fit);

/// For launches that are near one: the nearer, or both if they are about as near.
Candidates nearer_limit(double compute_pct, double memory_pct);

Verdict judge_profile(const Profile& profile, const LaunchFit& fit);

}  // namespace gpuwhy
