#pragma once

#include <vector>

#include "model/recording.hpp"

namespace gpuwhy {

/// Live GPUs: the driver's, or a fake's.
class GpuSource {
 public:
  virtual ~GpuSource() = default;
  virtual const std::vector<Device>& devices() const = 0;

  /// Fills in the readings for `sample.unix_s`; false if the device gave none. `last` says that
  /// no sample follows.
  virtual bool read(std::size_t device, bool last, Sample& sample) = 0;

  /// The ids of the processes on the device, as the driver numbers them; nothing if it won't say.
  virtual std::optional<std::vector<int>> processes(std::size_t device) = 0;
};

}  // namespace gpuwhy
