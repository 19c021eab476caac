#pragma once

// Work whose limiter follows from how it is built. It needs only the driver.

#include <gpuwhy/limiter.hpp>
#include <span>
#include <string_view>

#include "cuda/driver_api.hpp"

namespace gpuwhy {

/// The bytes of kernels.ptx.
std::string_view embedded_workload_kernels();

/// CUDA's first GPU, ready to run the workloads. Every failure throws an `Error`.
class Workbench {
 public:
  Workbench();

  void launch(const char* kernel, unsigned blocks, unsigned threads, unsigned rounds);
  void stream();
  void copy_in();
  void wait();
  unsigned sm_count() const { return sm_count_; }

 private:
  void check(cuda::Status status, std::string_view action) const;

  cuda::Api api_;
  cuda::Module module_ = nullptr;
  cuda::Address data_ = 0;
  void* pinned_ = nullptr;
  unsigned sm_count_ = 0;
};

struct Workload {
  std::string_view name;
  Limiter limiter;
  bool is_default;
  void (*step)(Workbench& gpu);  ///< The same amount of work on every GPU, but for "alternate".
};

std::span<const Workload> workloads();

/// Repeats a workload's step until `seconds` have passed or `most_steps` ran; returns how many did.
std::size_t repeat(void (*step)(Workbench&), Workbench& gpu, double seconds,
                   std::size_t most_steps);

}  // namespace gpuwhy
