#pragma once

// What each launch of a kernel must do, from the operator around its call.

#include "trace/kernel_class.hpp"
#include "trace/program.hpp"

namespace gpuwhy {

/// The figures are 0 where they are not known.
struct LaunchDemand {
  const GpuWork* work = nullptr;
  double flops = 0;
  double bytes = 0;
  double instructions = 0;  ///< Of single threads.
  bool is_causal = false;
  bool is_floor = false;  ///< Its `bytes` follow from its grid, and may be far too few.

  double seconds() const { return static_cast<double>(work->duration_ns) / 1e9; }
};

/// For every kernel on the device; none if the trace has no sizes. `classes` are the shapes'.
std::vector<LaunchDemand> launch_demands(const Program& program, std::size_t device,
                                         const std::vector<KernelClass>& classes);

}  // namespace gpuwhy
