#pragma once

// What the stand-in driver offers the stand-in CUPTI and the test program, beside CUDA's own calls.

#include "cuda/cupti_activity.hpp"

namespace standin {

struct Work {
  gpuwhy::cupti::ActivityKind kind = gpuwhy::cupti::kKernelActivity;
  const char* name = "";
  std::uint32_t blocks = 0, threads = 0, device = 0;
  std::uint64_t bytes = 0;
  bool pageable = false;
  std::uint64_t start_ns = 0, end_ns = 0;
};

/// Queues work behind what is there.
void submit(Work work, std::uint64_t duration_ns);

/// `observer` gets all work from now on.
void observe(void (*observer)(const Work&));

}  // namespace standin

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" int cuInit(unsigned flags);
extern "C" int cuCtxSynchronize();
extern "C" int cuptiSubscribe(void** subscriber, void* callback, void* user);
// NOLINTEND(readability-identifier-naming)
