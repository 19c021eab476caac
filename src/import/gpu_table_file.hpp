#pragma once

#include "model/gpu_table.hpp"

namespace gpuwhy {

/// Adds the rows of a user's CSV file. Throws a `UsageError` that names the file and the line.
void add_gpu_table_file(const std::string& path, GpuTable& table);

}  // namespace gpuwhy
