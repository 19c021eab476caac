#pragma once

// A GPU as the predictions see it.

#include "analysis/findings.hpp"
#include "model/gpu_table.hpp"

namespace gpuwhy {

/// What can set a kernel's pace. FP64 matrix products run on tensor cores only where FP64 is fast.
enum class Resource : unsigned char {
  kFp32,
  kInteger,
  kFp64,
  kTensor,
  kMemory,
  kFp16,
  kFp64Tensor
};

/// Those that --pipe takes, and that a trace without counters is answered for.
inline constexpr std::array kOpenResources = {Resource::kFp32, Resource::kInteger, Resource::kFp64,
                                              Resource::kTensor, Resource::kMemory};

/// In --pipe and JSON.
std::string_view name(Resource resource);

/// "FP32", "tensor cores".
std::string_view resource_words(Resource resource);

struct Machine {
  GpuSpec spec;
  double clock_mhz = kMissing;

  const Architecture& architecture() const;

  /// The multiply-adds that one SM does in a cycle.
  double lanes(Resource pipe) const;

  /// A busy SM's power in a matrix product on `pipe`, against that in an FP32 one.
  double appetite(Resource pipe) const;

  /// The DRAM traffic that this many SMs at work can sustain.
  double bandwidth_gb_s(double busy_sms) const;
};

/// The GPU that some work ran on: the table's row, put right by what the recording says.
struct RecordedGpu {
  GpuSpec spec;
  bool is_whole_card = true;  ///< Whether its power readings are its own.
  std::string caveat;         ///< Says if figures were borrowed from a similar GPU.
};

/// An error is worded to follow the file's name.
Expected<RecordedGpu> recorded_gpu(const GpuFindings& gpu, const GpuTable& table);

}  // namespace gpuwhy
