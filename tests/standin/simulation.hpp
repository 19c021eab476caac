#pragma once

// A simulated GPU with a write-back cache and a clock of its own, for the benchmark library.
// Its figures are an RTX 5090's, as NVBench and ncu report them for fills.
//
// STANDIN_GPU holds KEY=VALUE settings, separated by blanks:
//   seed=N   of the timing noise      noise=X   its size; 1 by default
//   mhz=N    the SM clock             major=N   the compute capability
//   dirty_mb=N   the most that L2 keeps dirty
// STANDIN_PTX names a folder that gets a copy of each module.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace standin {

struct Range {
  std::uint64_t address = 0;
  std::size_t bytes = 0;
};

/// Runs a kernel that also computes for `busy_s`, while its memory traffic goes on.
void simulate(Range read, Range written, double busy_s = 0);

/// From now on every call fails, as after an illegal address.
void simulate_fault();

/// Whether `kernel` is one of the benchmark library's or the suite's; if so, runs it.
bool simulate_launch(std::string_view kernel, unsigned blocks, void** arguments);

/// The host waits for the GPU. Returns CUDA's status.
int simulate_wait();

}  // namespace standin
