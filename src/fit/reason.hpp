#pragma once

#include "fit/scaling.hpp"

namespace gpuwhy {

/// What makes the target faster or slower, as in "FP32: 64 lanes an SM against 128".
std::string reason(const Demand& demand, const Machine& from, const Machine& to);

}  // namespace gpuwhy
