#include "import/sweeps.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

/// A time between the steps inside sweeps of `size` rows and those between them, if they differ.
double pause_between_sweeps(std::span<const double> times_s, std::size_t size) {
  double longest_inside = 0;
  double shortest_between = INFINITY;
  for (std::size_t i = 1; i < std::min(times_s.size(), 6 * size); ++i) {
    const double step = times_s[i] - times_s[i - 1];
    if (!known(step)) return kMissing;
    if (i % size == 0) {
      shortest_between = std::min(shortest_between, step);
    } else {
      longest_inside = std::max(longest_inside, step);
    }
  }
  // nvidia-smi takes some tens of milliseconds a GPU; a slower rhythm is one GPU with pauses.
  const bool apart = longest_inside < 0.5 && shortest_between > 3 * longest_inside + 0.02;
  return apart && times_s.size() >= 2 * size ? (longest_inside + shortest_between) / 2 : kMissing;
}

}  // namespace

Sweeps::Sweeps(std::span<const double> times_s, std::span<const std::size_t> rows_per_header) {
  for (std::size_t size = 2; size <= kMostGpus && !known(pause_s_); ++size) {
    pause_s_ = pause_between_sweeps(times_s, size);
    if (known(pause_s_)) size_ = size;
  }
  // A shell loop around nvidia-smi prints the header once a sweep.
  const bool timed = !times_s.empty() && known(times_s.front());
  if (!timed && rows_per_header.size() >= 2) {
    const std::size_t most = std::ranges::max(rows_per_header);
    if (most >= 1 && most <= kMostGpus) size_ = most;
  }
}

void Sweeps::on_header() { next_ = 0; }

std::size_t Sweeps::position(double time_s) {
  if (next_ == size_ || time_s - previous_s_ > pause_s_) next_ = 0;
  previous_s_ = time_s;
  return next_++;
}

}  // namespace gpuwhy
