#pragma once

// The built-in suite's kernels, as PTX for the driver to compile.

#include <string>

namespace gpuwhy::bench {

inline constexpr unsigned kSuiteThreads = 256;

/// bench_fill, bench_read, bench_copy and bench_triad take three arrays and a count of 16-byte
/// vectors; bench_empty takes nothing.
const std::string& memory_ptx();
inline constexpr unsigned kVectorsPerBlock = 2 * kSuiteThreads;

/// Its kernel, bench_arithmetic, takes a place for the result and a count of rounds.
struct ArithmeticKernel {
  std::string ptx;
  double operations_per_round;  ///< Of one block. A multiply-add is two.
  unsigned blocks_per_sm;
};

/// `type` is PTX's: "f32", "f64" or "s32".
ArithmeticKernel multiply_add_kernel(const std::string& type);

/// FP16 products with FP32 sums. Only Hopper's own instruction reaches its peak.
ArithmeticKernel tensor_kernel(bool hopper);

}  // namespace gpuwhy::bench
