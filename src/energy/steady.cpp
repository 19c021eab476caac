#include "energy/steady.hpp"

#include "analysis/means.hpp"

namespace gpuwhy::energy {

Figure Baseline::at(double celsius) const {
  const double warmer = or_else(celsius - temperature_c, 0);
  return {power_w.value + w_per_degree.value * warmer,
          std::hypot(power_w.error, w_per_degree.error * warmer)};
}

Baseline fit_baseline(std::span<const Steady> rests) {
  Mean power_w, error_w, celsius, clock_mhz;
  for (const Steady& rest : rests) {
    power_w.add(rest.power_w.value);
    error_w.add(rest.power_w.error);
    celsius.add(rest.means[Channel::kTemperature]);
    clock_mhz.add(rest.means[Channel::kSmClock]);
  }
  double xx = 0, xy = 0, yy = 0;
  for (const Steady& rest : rests) {
    const double x = or_else(rest.means[Channel::kTemperature] - celsius.value(), 0);
    const double y = or_else(rest.power_w.value - power_w.value(), 0);
    xx += x * x;
    xy += x * y;
    yy += y * y;
  }
  Baseline line{.power_w = {power_w.value(), error_w.value()},
                .temperature_c = celsius.value(),
                .sm_clock_mhz = clock_mhz.value()};
  const double count = power_w.weight();
  // The thermometer reads whole degrees.
  const bool rises = count >= 4 && xx / count >= 1 && xy > 0;
  // Without a line, it may be anything up to what Hopper shows: 1% a degree.
  line.w_per_degree = rises ? Figure{xy / xx} : Figure{0, 0.01 * power_w.value()};
  if (count < 4) return line;
  // A row is held against the line, so its error is the scatter about it, not that of the mean.
  const double degrees = count - (rises ? 2 : 1);
  const double scatter_w = detail::t_factor(degrees) *
                           std::sqrt(std::max(yy - line.w_per_degree.value * xy, 0.0) / degrees);
  line.power_w.error = scatter_w;
  if (rises) line.w_per_degree.error = scatter_w / std::sqrt(xx);
  return line;
}

}  // namespace gpuwhy::energy
