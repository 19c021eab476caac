#pragma once

// Why the same work took a different time on two GPUs.

#include "analysis/comparison.hpp"
#include "fit/machine.hpp"

namespace gpuwhy {

/// One side of a comparison, with the phases that it covers.
struct MeasuredRun {
  const GpuFindings& gpu;
  std::vector<Phase> phases;
  double time_s;
};

/// Empty unless the GPUs differ and are both known. The causes' speed-ups multiply to B's.
std::vector<Cause> attribute(const MeasuredRun& a, const MeasuredRun& b, const GpuTable& table);

}  // namespace gpuwhy
