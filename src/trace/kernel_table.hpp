#pragma once

#include <map>

#include "trace/counters/sample_sums.hpp"
#include "trace/gaps.hpp"
#include "trace/trace.hpp"

namespace gpuwhy {

/// Adds up a row's launches, and gives it the shape that took longest.
class RowGatherer {
 public:
  /// Keeps what `row` says of its kernel, and none of its launches.
  explicit RowGatherer(KernelRow row = {});

  void add(std::uint32_t shape, const LaunchFit& fit, std::uint64_t calls, double seconds);
  const KernelRow& row() const { return row_; }

 private:
  KernelRow row_;
  std::map<std::uint32_t, double> by_shape_s_;
  double longest_s_ = -1;
};

/// Sums one GPU's events and profiles into the rows of a `Trace`.
class KernelTable {
 public:
  void add(const Event& event, std::optional<std::int64_t> gap_ns);
  void add(const Profile& profile, const LaunchFit& fit);
  bool empty() const { return entries_.empty(); }

  /// With any window, a shape's launches stay apart by their lengths.
  void add(const CounterWindow& window);
  /// For an event that was added and uses the GPU's own units, in the order of their starts.
  void count(const Event& event) { samples_.add(event); }
  const SampleSums& samples() const { return samples_; }

  /// Call once. `trace.shapes` must be set.
  void store(const Device& device, Trace& trace);

 private:
  struct Entry {
    std::uint64_t calls = 0;
    double seconds = 0;
    double bytes = 0;
    Gaps gaps;
    std::optional<Profile> profile;
    std::optional<Counted> counted;

    void add(const Entry& other);
  };

  void add_groups(const Device& device, Trace& trace);
  void merge_lengths();

  std::map<std::pair<GroupKey, Limiter>, Entry> entries_;
  SampleSums samples_;
  bool has_windows_ = false;
};

}  // namespace gpuwhy
