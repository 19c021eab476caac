#pragma once

#include "analysis/means.hpp"

namespace gpuwhy {

inline float pcie_mib_s(const Readings& r) {
  return larger(r[Channel::kPcieTx], r[Channel::kPcieRx]);
}
inline float nvlink_mib_s(const Readings& r) {
  return larger(r[Channel::kNvlinkTx], r[Channel::kNvlinkRx]);
}
inline float power_w(const Readings& r) {
  return std::isnan(r[Channel::kPower]) ? r[Channel::kPowerInstant] : r[Channel::kPower];
}

/// The time with something running. Utilization is a snapshot, so SM activity can show more. The
/// engine and the trace only stand in: the first is read at chosen moments, and the second has only
/// one program's work.
inline float busy_pct(const Readings& r) {
  const float utilization = r[Channel::kUtilization];
  const float stand_in = larger(r[Channel::kEngine], r[Channel::kTraced]);
  return larger(std::isnan(utilization) ? stand_in : utilization, r[Channel::kSm]);
}

/// The unit of the analysis: the time between two samples, or several if they are very close.
struct Cell {
  double start_s = 0;
  float length_s = 0;
  float energy_j = kMissing;
  Readings readings;
  float blur_s = kMissing;  ///< How far off in time a change of its power may be.

  double end_s() const { return start_s + length_s; }

  /// Whether its only sign of activity is a utilization that saw a fraction of its time.
  bool is_snapshot() const { return !known(readings[Channel::kSm]) && length_s >= 0.5F; }
};

/// Work that runs this long without a pause has a limiter of its own; less is a burst.
inline constexpr double kSustainedS = 2.6;

}  // namespace gpuwhy
