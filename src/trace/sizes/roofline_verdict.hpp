#pragma once

// What limits launches, by their shares of the card's peaks.

#include "model/gpu_table.hpp"
#include "trace/kernel_class.hpp"
#include "trace/trace.hpp"

namespace gpuwhy {

/// Launches of one kernel on one grid, with the same to do.
struct AlikeLaunches {
  std::uint32_t shape = 0;
  KernelClass kernel;
  bool is_from_library = false;
  LaunchFit fit;
  std::uint64_t calls = 0;
  double seconds = 0;
  Roofline roofline;
  bool is_floor = false;  ///< They may move far more bytes than `roofline` has.

  double mean_s() const { return seconds / static_cast<double>(calls); }
};

struct SizedVerdict {
  Candidates candidates;
  SizedCause cause = SizedCause::kPeaks;
};

/// Narrows what the kernel's name and grid leave `open`.
SizedVerdict judge_roofline(const AlikeLaunches& launches, const GpuSpec& card, Candidates open);

}  // namespace gpuwhy
