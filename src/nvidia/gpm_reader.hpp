#pragma once

#include "nvidia/driver.hpp"

namespace gpuwhy {

/// Reads one GPU's performance counters (GPM), each time as the mean since the time before.
class GpmReader {
 public:
  GpmReader(const nvml::Api& api, const NvidiaGpu& gpu);
  GpmReader(const GpmReader&) = delete;
  GpmReader& operator=(const GpmReader&) = delete;
  ~GpmReader();

  /// Adds to `readings`, which already hold the utilization, if any.
  void read(double now_s, nvml::GpmQuery& query, Readings& readings);

 private:
  bool take(nvml::GpmSample sample) const;
  bool engine_would_tell_more(double now_s, const Readings& readings) const;

  const nvml::Api& api_;
  const NvidiaGpu& gpu_;
  nvml::GpmSample earlier_ = nullptr;
  nvml::GpmSample later_ = nullptr;
  double earlier_s_ = kMissing;
  double engine_read_s_ = kMissing;
};

}  // namespace gpuwhy
