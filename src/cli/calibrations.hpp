#pragma once

// Where calibrations are kept, and their use on a report.

#include "analysis/findings.hpp"
#include "cli/options.hpp"

namespace gpuwhy {

/// The user's own folder, to which `energy calibrate` saves; empty if there is no home.
std::string own_calibration_folder();

/// Splits the phases' power by the calibrations in `paths`, GPUWHY_CALIBRATIONS and the user's
/// folder, in that order. Only one of `paths` that cannot be read is an error; others give
/// warnings.
void apply_calibrations(const Arguments& paths, Findings& findings);

}  // namespace gpuwhy
