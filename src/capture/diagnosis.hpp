#pragma once

#include <string>
#include <vector>

#include "nvidia/selection.hpp"

namespace gpuwhy {

struct GpuDiagnosis {
  Device device;
  bool watched = false;  ///< Whether `run` would watch it.
  Readings readings;     ///< One sample; what is missing cannot be measured.
  bool has_energy_counter = false;
  std::optional<std::size_t> process_count;
  std::vector<std::string> notes;  ///< Why readings are missing, and how to get them.

  /// What verdicts on this GPU rest on: "measured", "inferred" or "none".
  std::string_view verdicts() const;
};

/// What can be measured on this machine.
struct Diagnosis {
  Source host;
  std::string problem;  ///< Why nothing can be; empty otherwise.
  std::string cupti;    ///< The library that --kernels would use; empty if there is none.
  std::vector<GpuDiagnosis> gpus;
  std::vector<std::string> notes;
};

/// Tries every reading on every GPU, which takes a quarter of a second. PM sampling shuts other
/// profilers out, so it is tried only if `counters` asks.
Diagnosis diagnose(const GpuChoice& choice, bool counters);

}  // namespace gpuwhy
