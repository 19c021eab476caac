#pragma once

#include "analysis/findings.hpp"
#include "report/layout.hpp"

namespace gpuwhy {

/// The report for a terminal: the answer first, in 100 columns and about one screen.
std::string text_report(const Findings& findings, bool colour);

/// Every phase on a line, with the number that `compare` knows it by.
std::string text_phase_list(const Findings& findings, bool colour);

/// Every row of the kernel tables; empty if there are none.
std::string text_kernel_list(const Findings& findings, bool colour);

/// The style of a phase's limiter.
Style style_of(const Phase& phase);

/// The warnings, which go to standard error wherever the report goes.
std::string text_warnings(const std::vector<std::string>& warnings, bool colour);

}  // namespace gpuwhy
