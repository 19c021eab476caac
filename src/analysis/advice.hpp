#pragma once

#include <optional>
#include <string>

#include "analysis/findings.hpp"

namespace gpuwhy {

struct Advice {
  std::string action;  ///< A clause such as "launch at least 132 blocks"; empty if there is none.
  double saving_s = kMissing;  ///< The most that it could save.

  /// The action with its saving.
  std::string text() const;
};

/// What to try for one phase or group, or for `unknown`, what would settle it.
Advice advice(const Phase& phase, const GpuFindings& gpu);

/// The advice that could save most on this GPU, with the phase that it is for.
std::string first_advice(const GpuFindings& gpu);

/// A sentence on the clock that throttling cost, or empty.
std::string throttle_advice(const GpuFindings& gpu);

/// A sentence on long pauses between the work, or empty.
std::string pause_advice(const GpuFindings& gpu);

}  // namespace gpuwhy
