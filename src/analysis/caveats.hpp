#pragma once

#include "analysis/findings.hpp"

namespace gpuwhy {

/// Warnings on what the findings could not take into account.
std::vector<std::string> caveats(const Findings& findings, const std::vector<Source>& sources);

}  // namespace gpuwhy
