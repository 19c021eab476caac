#pragma once

#include <memory>
#include <optional>

#include "cuda/driver_api.hpp"
#include "nvidia/driver.hpp"
#include "nvidia/pm_metrics.hpp"

namespace gpuwhy {

/// Reads one GPU's counters through CUPTI's PM sampling, each time as the mean since the time
/// before. It holds the GPU's one set of counters for as long as it lives.
class PmReader {
 public:
  /// The reader, or why there can be none and what to do, worded to follow "GPU 0, whose".
  static Expected<std::unique_ptr<PmReader>> open(const NvidiaGpu& gpu);

  PmReader(const PmReader&) = delete;
  PmReader& operator=(const PmReader&) = delete;
  ~PmReader();

  void read(Readings& readings);

 private:
  explicit PmReader(void* library) : api_{library} {}

  cupti::Status choose_metrics(std::size_t ordinal);
  cupti::Status start(std::size_t ordinal, const Device& device);
  void restart();
  std::size_t decode();

  cupti::SamplingApi api_;
  std::vector<std::uint8_t> availability_;
  std::unique_ptr<PmMetrics> metrics_;
  cupti::Sampler sampler_ = nullptr;
  std::vector<std::uint8_t> data_;
  bool skip_next_ = true;
};

}  // namespace gpuwhy
