#pragma once

// The verdicts that a kernel trace, or a profile of single launches, can give.

#include <gpuwhy/detail/counter_rules.hpp>

#include "analysis/occupancy.hpp"
#include "analysis/segment.hpp"

namespace gpuwhy {

inline bool leaves_most_sms_empty(const LaunchFit& fit) {
  return 100 * fit.sm_share() < detail::kFewSmsPct;
}

/// Whether the trace accounts for what the sensors saw. It lacks other programs' work.
bool is_traced(const Segment& segment);

/// The share of the SMs that had a block while the program's own kernels ran.
double fill_pct(const Readings& readings);

/// For a traced segment without counters. `by_power` is what the sensors alone leave open.
Candidates traced_candidates(const Segment& segment, bool sawtooth, Candidates by_power);

/// Settles by the kernels' names whether counters that show few SMs at work mean waiting.
Candidates with_collectives_settled(const Segment& segment, Candidates open);

/// From a launch's name and grid alone.
Verdict judge_launch(const Shape& shape, const LaunchFit& fit);

Verdict judge_profile(const Profile& profile, const LaunchFit& fit);

}  // namespace gpuwhy
