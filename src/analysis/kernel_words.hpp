#pragma once

// What a trace shows, in words.

#include "analysis/findings.hpp"

namespace gpuwhy {

/// "10 blocks on 132 SMs; 264 would fill it"; empty if the grid or the SMs are not known.
std::string grid_words(const LaunchFit& fit);

/// The facts behind a row's verdict.
std::string kernel_evidence(const KernelRow& row);

/// What to try for a row; empty if its launch settings and counters suggest nothing.
std::string kernel_advice(const KernelRow& row);

/// The launch that took most of a phase among those that leave SMs empty, or null.
const Shape* main_small_kernel(const Phase& phase, const GpuFindings& gpu);

/// The share of a phase's copying between host and GPU that was from or to pageable memory.
double pageable_share(const Phase& phase, const GpuFindings& gpu);

/// The evidence for a phase where the trace has the best; empty otherwise.
std::string traced_evidence(const Phase& phase, const GpuFindings& gpu);

}  // namespace gpuwhy
