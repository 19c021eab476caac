#pragma once

#include <gpuwhy/detail/bench/sampler.hpp>

namespace gpuwhy::bench::internal {

/// Turns the delay of a sweep into the dirty bytes that caused it. Writes between reads cost DRAM
/// more than their bytes alone, so the rate comes from fills of known size.
struct Calibration {
  Estimate idle_delay_s;  ///< After work that wrote nothing.
  double delay_s_per_byte = kNotMeasured;
  double relative_doubt = 0;
  double sweep_bytes_s = kNotMeasured;
  bool is_plausible = false;

  /// How far work that writes nothing moves the delay, beyond the intervals.
  static constexpr double kSystematicS = 0.35e-6;

  /// `delay_s` is the sum of the delays after fills of `bytes` in all, less the idle ones.
  static Calibration from(const Estimate& idle_delay_s, const Estimate& delay_s, double bytes,
                          double sweep_bytes_s) {
    const double overcharge = delay_s.median / bytes * sweep_bytes_s;
    const double doubt = delay_s.half_width() / delay_s.median;
    if (overcharge > 0.7 && overcharge < 2.5 && doubt < 0.3)
      return {idle_delay_s, delay_s.median / bytes, doubt, sweep_bytes_s, true};
    return {idle_delay_s, 1 / sweep_bytes_s, 0.4, sweep_bytes_s, false};
  }

  Estimate left_bytes(const Estimate& delay_s) const {
    const double net_s = delay_s.median - idle_delay_s.median;
    const double half_s = std::hypot(std::hypot(delay_s.half_width(), idle_delay_s.half_width()),
                                     relative_doubt * net_s, kSystematicS);
    return scaled({net_s, net_s - half_s, net_s + half_s, delay_s.samples}, 1 / delay_s_per_byte);
  }

  Estimate write_back_s(const Estimate& delay_s) const {
    return scaled(left_bytes(delay_s), 1 / sweep_bytes_s);
  }

 private:
  static Estimate scaled(const Estimate& value, double factor) {
    return {value.median * factor, value.low * factor, value.high * factor, value.samples};
  }
};

inline Calibration calibrate(Gpu& gpu, Gate& gate, Sweeper& sweeper) {
  const auto measure = [&](std::function<void()> call, std::size_t rounds) {
    Sampler sampler(gpu, gate, sweeper, timed_whole(std::move(call)), false);
    Sampler::Cold cold;
    while (cold.kernel_s.rounds() < rounds) sampler.add_cold(cold);
    return cold;
  };
  measure([&] { sweeper.fill(4); }, 16);  // An idle GPU takes a moment to raise its clocks.
  const Sampler::Cold idle = measure([&] { sweeper.read_one_block(); }, 48);
  const Estimate idle_delay_s = idle.delay_s.estimate();
  double delay_s = 0, half_s = 2 * idle_delay_s.half_width(), bytes = 0;
  for (const std::size_t divisor : {6, 4}) {
    const Estimate delay = measure([&] { sweeper.fill(divisor); }, 24).delay_s.estimate();
    delay_s += delay.median - idle_delay_s.median;
    half_s = std::hypot(half_s, delay.half_width());
    bytes += sweeper.fill_bytes(divisor);
  }
  const double sweep_s = idle.clean_sweep_s.estimate().median - idle.kernel_s.estimate().median;
  return Calibration::from(idle_delay_s, {delay_s, delay_s - half_s, delay_s + half_s}, bytes,
                           sweeper.mean_read_bytes() / sweep_s);
}

}  // namespace gpuwhy::bench::internal
