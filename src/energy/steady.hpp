#pragma once

#include <gpuwhy/detail/power.hpp>
#include <span>

#include "model/readings.hpp"

namespace gpuwhy::energy {

using detail::Figure;

/// Of the instruction tables and calibrations that users store.
inline constexpr int kFileSchema = 1;

/// What was read while one step of work ran over and over.
struct Steady {
  Figure power_w;
  double step_s = kMissing;
  Readings means;
  unsigned clock_reasons = 0;  ///< Each that was ever given.
};

/// The power of a GPU that does no work. It leaks more as it warms, so this is a line.
struct Baseline {
  Figure power_w;  ///< At `temperature_c`.
  double temperature_c = kMissing;
  Figure w_per_degree{0, 0};
  double sm_clock_mhz = kMissing;

  Figure at(double celsius) const;

  /// Work at a lower clock does not compare with it.
  double least_alike_mhz() const { return 0.98 * sm_clock_mhz; }
};

/// The slope is the usual one, as far as the readings span too few degrees to show their own.
Baseline fit_baseline(std::span<const Steady> rests);

}  // namespace gpuwhy::energy
