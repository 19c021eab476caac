#pragma once

#include <vector>

namespace gpuwhy {

/// One instrument's readings of power.
struct PowerLog {
  struct Point {
    double time_s, power_w;
  };
  std::vector<Point> points;
  bool dated = true;  ///< False when the times only count from some unknown moment.
  std::size_t skipped_rows = 0;
};

}  // namespace gpuwhy
