#pragma once

#include <algorithm>
#include <cmath>
#include <gpuwhy/bench/results.hpp>
#include <numeric>
#include <vector>

namespace gpuwhy::bench::internal {

inline double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

inline double quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const double above = sorted[std::min(below + 1, sorted.size() - 1)];
  return sorted[below] + (above - sorted[below]) * (place - static_cast<double>(below));
}

/// The fewest values whose extremes hold the median with 95% confidence.
inline constexpr std::size_t kLeastForInterval = 6;

/// How many values at each end lie outside the median's 95% interval, for any distribution.
inline std::size_t outside_interval(std::size_t count) {
  const auto n = static_cast<double>(count);
  double log_chance = -n * std::log(2.0);  // That exactly `rank` values fall below the median.
  double tail = std::exp(log_chance);
  std::size_t rank = 0;
  for (; rank < count / 2; ++rank) {
    const auto below = static_cast<double>(rank);
    log_chance += std::log((n - below) / (below + 1));
    tail += std::exp(log_chance);
    if (tail > 0.025) break;
  }
  return rank;
}

inline Estimate median_of(std::vector<double> values) {
  if (values.empty()) return {};
  std::sort(values.begin(), values.end());
  Estimate estimate{quantile(values, 0.5), kNotMeasured, kNotMeasured, values.size()};
  if (values.size() >= kLeastForInterval) {
    const std::size_t outside = outside_interval(values.size());
    estimate.low = values[outside];
    estimate.high = values[values.size() - 1 - outside];
  }
  return estimate;
}

inline Spread spread_of(std::vector<double> values) {
  if (values.empty()) return {};
  std::sort(values.begin(), values.end());
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  const double deviation = values.size() > 1
                               ? std::sqrt(squares / static_cast<double>(values.size() - 1))
                               : kNotMeasured;
  return {values.front(), quantile(values, 0.25), quantile(values, 0.75), values.back(), centre,
          deviation};
}

/// Samples that were taken a round at a time. Neighbours are alike, and the GPU's timer moves in
/// steps of up to a microsecond, so the median is taken of the rounds' means.
class Series {
 public:
  void add_round(std::vector<double> round) {
    samples_.insert(samples_.end(), round.begin(), round.end());
    std::sort(round.begin(), round.end());
    if (round.size() >= 4) round = std::vector<double>(round.begin() + 1, round.end() - 1);
    rounds_.push_back(mean(round));
  }

  std::size_t rounds() const { return rounds_.size(); }
  const std::vector<double>& samples() const { return samples_; }

  Estimate estimate() const {
    Estimate found = median_of(rounds_);
    found.samples = samples_.size();
    return found;
  }

 private:
  std::vector<double> rounds_;
  std::vector<double> samples_;
};

struct StoppingRule {
  std::size_t least_rounds = kLeastForInterval;
  std::size_t most_rounds = SIZE_MAX;
  std::size_t least_samples = 0;
  double longest_s = INFINITY;  ///< Outranks the others, but for a first round.

  bool stops(const Series& series, bool is_tight, double spent_s) const {
    if (series.rounds() > 0 && spent_s >= longest_s) return true;
    if (series.rounds() < least_rounds || series.samples().size() < least_samples) return false;
    return is_tight || series.rounds() >= most_rounds;
  }
};

enum class Change : unsigned char { kSame, kFaster, kSlower, kUnclear };

/// Two runs of one binary differ by more than their intervals say, by up to 0.7 µs for a single
/// launch on an H100, under NVBench too. No change within this margin is called one.
struct Margin {
  double share = 0.01;
  double least_s = 0.7e-6;
};

/// From time `a` to time `b`.
inline Change change_between(const Estimate& a, const Estimate& b, const Margin& margin) {
  const double difference = b.median - a.median;
  const double doubt = std::hypot(a.half_width(), b.half_width());
  const double allowed = std::max(margin.share * a.median, margin.least_s);
  if (std::abs(difference) - doubt > allowed)
    return difference > 0 ? Change::kSlower : Change::kFaster;
  return std::abs(difference) + doubt <= 3 * allowed ? Change::kSame : Change::kUnclear;
}

}  // namespace gpuwhy::bench::internal
