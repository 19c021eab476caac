#pragma once

#include "analysis/findings.hpp"

namespace gpuwhy {

/// The report for a terminal: the answer first, in 100 columns and about one screen.
std::string text_report(const Findings& findings, bool colour);

/// The warnings, which go to standard error wherever the report goes.
std::string text_warnings(const std::vector<std::string>& warnings, bool colour);

}  // namespace gpuwhy
