#pragma once

#include "analysis/findings.hpp"

namespace gpuwhy {

/// Gives each phase its verdict and throttle, and joins neighbours that turn out alike.
void judge_phases(GpuFindings& gpu);

/// Marks the start-up, and gathers the phases that recur into `gpu.groups`.
void group_phases(GpuFindings& gpu);

}  // namespace gpuwhy
