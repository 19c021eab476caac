#pragma once

#include "import/importers.hpp"
#include "model/power_log.hpp"

namespace gpuwhy {

/// Reads an external meter's CSV: a column of times, and one of power or else the sum of those in
/// `options.columns`. Throws `InputError`.
PowerLog read_meter_csv(Input& input, const ImportOptions& options);

}  // namespace gpuwhy
