#pragma once

// Which GPUs to watch. CUDA's ordinals and NVML's indices are different numberings.

#include <optional>
#include <string>
#include <vector>

#include "nvidia/driver.hpp"

namespace gpuwhy {

struct GpuChoice {
  std::string gpus;                            ///< --gpus; when given it decides alone.
  std::optional<std::string> visible_devices;  ///< CUDA_VISIBLE_DEVICES, if set.
  bool bus_order = false;                      ///< CUDA_DEVICE_ORDER=PCI_BUS_ID.

  static GpuChoice from_environment(std::string gpus);
};

struct Selection {
  std::vector<NvidiaGpu> gpus;  ///< In device order; empty only with a warning.
  std::string warning;
};

/// Throws `UsageError` if --gpus names a GPU that is not there.
Selection select_gpus(const std::vector<NvidiaGpu>& all, const GpuChoice& choice);

}  // namespace gpuwhy
