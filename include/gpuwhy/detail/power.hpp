#pragma once

// What readings of power say of steady work and of one burst.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace gpuwhy::detail {

struct PowerPoint {
  double time_s, power_w;
};

/// Where the driver's 20 ms samples are further apart than this, some were lost.
inline constexpr double kWidestSampleStepS = 0.07;

/// A value, and half its 95% interval. The sensor's own bias is not in it.
struct Figure {
  double value = std::numeric_limits<double>::quiet_NaN();
  double error = std::numeric_limits<double>::quiet_NaN();
};

/// Student's t for 95%, to within 5%.
inline double t_factor(double degrees) { return 1.96 + 2.4 / degrees + 8 / std::pow(degrees, 3); }

inline Figure mean_of(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  double sum = 0, squares = 0;
  for (const double value : values) sum += value;
  for (const double value : values) squares += std::pow(value - sum / count, 2);
  if (count < 2) return count == 0 ? Figure{} : Figure{sum};
  return {sum / count, t_factor(count - 1) * std::sqrt(squares / (count - 1) / count)};
}

/// The mean between two times, of points in order. Neighbours are alike, so the error comes from
/// the means of tenths of a second.
inline Figure steady_power(const std::vector<PowerPoint>& points, double from_s, double to_s) {
  std::vector<double> all, tenths, tenth;
  double tenth_began_s = 0;
  for (const PowerPoint& point : points) {
    if (point.time_s < from_s || point.time_s > to_s) continue;
    if (!tenth.empty() && point.time_s - tenth_began_s > 0.095) {
      tenths.push_back(mean_of(tenth).value);
      tenth.clear();
    }
    if (tenth.empty()) tenth_began_s = point.time_s;
    tenth.push_back(point.power_w);
    all.push_back(point.power_w);
  }
  if (!tenth.empty()) tenths.push_back(mean_of(tenth).value);
  return {mean_of(all).value, mean_of(tenths).error};
}

/// The energy of a burst with rest on both sides, from the driver's 20 ms samples. The sensor
/// smears the edges, so all that is above the resting power counts, from just before until well
/// after.
inline Figure burst_energy(const std::vector<PowerPoint>& samples, double start_s, double end_s) {
  constexpr double kRestS = 0.4, kLeadS = 0.05, kTailS = 0.15;
  const double from_s = start_s - kLeadS, to_s = end_s + kTailS;
  const Figure rest = steady_power(samples, from_s - kRestS, from_s);
  double excess_j = 0, highest_w = 0, covered_s = 0, steps = 0;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    if (samples[i].time_s <= from_s || samples[i].time_s > to_s) continue;
    const double step_s = samples[i].time_s - samples[i - 1].time_s;
    if (step_s > kWidestSampleStepS) return {};
    excess_j += (samples[i].power_w - rest.value) * step_s;
    highest_w = std::max(highest_w, samples[i].power_w);
    covered_s += step_s;
    ++steps;
  }
  if (covered_s < to_s - from_s - kWidestSampleStepS) return {};
  // A sample that sees only part of its step may miss an edge by half a step.
  return {
      excess_j + rest.value * (end_s - start_s),
      std::hypot((highest_w - rest.value) * covered_s / steps / 2, rest.error * (kLeadS + kTailS))};
}

}  // namespace gpuwhy::detail
