#pragma once

// The part of CUDA's runtime that <gpuwhy/bench.cuh> calls, for a machine without the toolkit.

#include <utility>

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
enum cudaError_t { cudaSuccess = 0, cudaErrorInvalidConfiguration = 9 };

inline cudaError_t last_launch_error = cudaSuccess;

inline cudaError_t cudaSetDevice(int /*id*/) { return cudaSuccess; }
inline cudaError_t cudaGetLastError() { return std::exchange(last_launch_error, cudaSuccess); }
inline const char* cudaGetErrorString(cudaError_t /*error*/) {
  return "invalid configuration argument";
}
// NOLINTEND(readability-identifier-naming)
