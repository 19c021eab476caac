#pragma once

#include <cstddef>
#include <span>

#include "model/readings.hpp"

namespace gpuwhy {

/// Tells the GPUs of a log that does not name them: each sweep has one row a GPU, in one order.
class Sweeps {
 public:
  static constexpr std::size_t kMostGpus = 16;

  /// Learns the pattern from the first rows' times and from how many rows follow each header.
  Sweeps(std::span<const double> times_s, std::span<const std::size_t> rows_per_header);

  void on_header();

  /// The place in its sweep of the next row.
  std::size_t position(double time_s);

 private:
  std::size_t size_ = 1;
  double pause_s_ = kMissing;  // A longer step starts a sweep.
  double previous_s_ = kMissing;
  std::size_t next_ = 0;
};

}  // namespace gpuwhy
