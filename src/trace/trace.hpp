#pragma once

// What one GPU's kernels and copies came to.

#include <algorithm>
#include <gpuwhy/limiter.hpp>
#include <memory>

#include "trace/counters/launch_group.hpp"
#include "trace/idle_causes.hpp"
#include "trace/occupancy.hpp"
#include "trace/shape_history.hpp"

namespace gpuwhy {

/// What launches must do by their operators' sizes. Launches whose sizes are not known are left
/// out.
struct Roofline {
  double seconds = 0;
  double flops = 0;
  double bytes = 0;
  double compute_s = 0;  ///< These three are their times at the card's peaks.
  double memory_s = 0;
  double issue_s = 0;  ///< Of their instructions; 0 for most kernels, whose count is not known.

  double compute_pct() const { return 100 * compute_s / seconds; }
  double memory_pct() const { return 100 * memory_s / seconds; }
  double issue_pct() const { return 100 * issue_s / seconds; }
  /// The nearer of the two limits in the SMs.
  double in_sms_pct() const { return std::max(compute_pct(), issue_pct()); }
  double tflop_s(double in_s) const { return flops / in_s / 1e12; }

  void add(const Roofline& other, double times = 1) {
    for (const auto part : {&Roofline::seconds, &Roofline::flops, &Roofline::bytes,
                            &Roofline::compute_s, &Roofline::memory_s, &Roofline::issue_s})
      this->*part += times * other.*part;
  }
};

/// What a verdict from sizes rests on.
enum class SizedCause : std::uint8_t {
  kPeaks,
  kPowerLimit,    ///< The card cannot hold the clock that its peak needs.
  kInstructions,  ///< It is near the rate at which the SMs issue them.
  kShortLoads,    ///< A product that loads single elements, which fills L1.
};

/// The launches of one kernel. Those that leave SMs empty, or differ in limiter, have a row apart.
struct KernelRow {
  std::uint32_t shape = 0;  ///< The one that took most of the time; `fit` is its.
  std::string name;
  bool is_from_library = false;
  std::uint64_t calls = 0;
  double seconds = 0;
  double least_blocks = kMissing;
  double most_blocks = kMissing;
  double median_gap_s = kMissing;
  LaunchFit fit;
  Verdict verdict;
  std::optional<Profile> profile;  ///< Means over its launches, where counters were read.
  Roofline roofline;
  SizedCause sized_cause = SizedCause::kPeaks;

  // These need `--counters`.
  std::vector<GroupKey> groups;
  std::optional<Counted> counted;
  double energy_j = kMissing;
  double step_gain_s = kMissing;  ///< If it ran at its nearest limit.
};

struct CopyRow {
  EventKind kind = EventKind::kCopyIn;
  bool pageable = false;
  std::uint64_t calls = 0;
  double seconds = 0;
  double bytes = 0;
  double energy_j = kMissing;
};

struct Trace {
  std::shared_ptr<const std::vector<Shape>> shapes;
  std::vector<KernelRow> kernels;  ///< Both with the longest in front.
  std::vector<CopyRow> copies;
  LaunchGroups groups;  ///< Of both; empty unless counters were sampled in windows.
  std::uint64_t launches = 0;
  std::uint64_t copies_and_sets = 0;
  bool has_counters = false;  ///< For some row of `kernels`.
  bool in_windows = false;    ///< It has the events of only some stretches of its span.
  double kernel_s = 0;        ///< A sum, in which kernels that overlap count twice.

  // These need the events' starts, which a profile of single launches lacks.
  double start_s = kMissing;
  double span_s = kMissing;
  double busy_s = kMissing;
  double median_gap_s = kMissing;
  Readings overall;
  ShapeHistory history;

  // These need a profiler's record of the host's side.
  bool spans_steps = false;  ///< Its span is that of the steps, not only of their kernels.
  double margins_s = 0;      ///< Of the span, what lies before the first event and after the last.
  std::optional<MainIdleCause> idle_cause;
  Roofline roofline;

  const Shape& shape(std::uint32_t number) const { return (*shapes)[number]; }
};

}  // namespace gpuwhy
