#pragma once

#include <string>
#include <string_view>

#include "model/error.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

/// The bytes of data/gpus.csv.
std::string_view embedded_gpu_table();

/// Fills in the peaks that a log does not state, if the device's name is in the table.
void add_peaks_from_table(Device& device);

/// The driver's name for the GPU that a user calls `name`, such as "t4" or "H100 SXM".
Expected<std::string> resolve_gpu_name(std::string_view name);

}  // namespace gpuwhy
