#pragma once

// What the stand-in NVML asks of the powered card, where that is preloaded.

#include <dlfcn.h>

#include "standin/replay.hpp"

namespace standin {

/// The true mean of a column between two times before now. For energy, the total at the later one.
using CardMean = double (*)(Column column, double from_ago_s, double to_ago_s);

inline CardMean powered_card() {
  static const auto mean = reinterpret_cast<CardMean>(dlsym(RTLD_DEFAULT, "standin_card_mean"));
  return mean;
}

}  // namespace standin
