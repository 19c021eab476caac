#pragma once

#include <gpuwhy/detail/bench/calibration.hpp>
#include <gpuwhy/detail/bench/sensors.hpp>
#include <gpuwhy/detail/bench/text.hpp>
#include <gpuwhy/detail/clock_reason.hpp>

namespace gpuwhy::bench::internal {

/// What the command line can set for each benchmark.
struct Settings {
  double timeout_s = 15;
  std::optional<double>
      precision;  ///< A share of the time. If given, only the timeout ends it early.
  std::size_t least_samples = 0;
  bool profile = false;
  bool why = false;
  bool dirty_start = false;
  ExecTag tags;
};

/// "power", "thermal" and "other", as in every gpuwhy report.
using detail::throttle_names;

/// All that measuring on one GPU needs.
struct Instruments {
  explicit Instruments(Gpu& on)
      : gpu(on),
        gate(on),
        sweeper(on),
        sensors(on.device()),
        calibration(calibrate(on, gate, sweeper)) {}

  Gpu& gpu;
  Gate gate;
  Sweeper sweeper;
  Sensors sensors;
  Calibration calibration;
};

/// Takes one row's samples, until their intervals are tight.
class Measurement {
 public:
  /// `written_share` is of the bytes that the work moves; NaN if it declared none.
  Measurement(Instruments& on, const Settings& settings, Work work, double written_share)
      : on_(on),
        settings_(settings),
        direct_(std::move(work)),
        written_share_(written_share),
        work_(as_timed()),
        sampler_(on.gpu, on.gate, on.sweeper, work_, has(exec_tag::sync)) {}

  Timing take() {
    take_cold();
    if (settings_.dirty_start)
      timing_.dirty_start_s = take_series(100, [&](Series& s) { sampler_.add_dirty_start(s); });
    if (!has(exec_tag::no_batch) && !sampler_.synchronises()) take_sustained();
    if (!has(exec_tag::no_batch) && !has(exec_tag::timer)) take_hot();
    add_warnings();
    timing_.wall_s = watch_.seconds();
    return timing_;
  }

  /// As it was timed: a graph's launch, if it was captured.
  const Work& work() const { return work_; }

 private:
  static constexpr double kDefaultPrecision = 0.002;

  bool has(ExecTag tag) const { return settings_.tags.has(tag); }
  bool is_graph() const { return has(exec_tag::graph) && !has(exec_tag::sync | exec_tag::timer); }
  double precision() const { return settings_.precision.value_or(kDefaultPrecision); }

  std::function<void()> repeated(std::size_t calls) const {
    const auto batch = [this, calls] {
      for (std::size_t i = 0; i < calls; ++i) run_untimed(direct_);
    };
    return is_graph() ? on_.gpu.capture(batch) : batch;
  }

  Work as_timed() const {
    if (!is_graph()) return direct_;
    run_untimed(direct_);  // Libraries allocate at their first call, which a capture forbids.
    return timed_whole(repeated(1));
  }

  void take_cold() {
    const StoppingRule rule{12, settings_.precision ? SIZE_MAX : 100, settings_.least_samples,
                            settings_.timeout_s};
    Sampler::Cold cold;
    std::vector<double> clocks;
    bool tight = false;
    for (std::size_t next_look = 0; !rule.stops(cold.kernel_s, tight, watch_.seconds());) {
      const bool synchronised = sampler_.synchronises();
      sampler_.add_cold(cold);
      if (sampler_.synchronises() != synchronised) cold = {};
      if (!std::isnan(on_.gate.clock_mhz())) clocks.push_back(on_.gate.clock_mhz());
      timing_.clock_reasons |= on_.sensors.clock_reasons();
      if (cold.kernel_s.rounds() < next_look) continue;
      next_look = cold.kernel_s.rounds() * 11 / 10;  // Each look sorts all the rounds.
      const Estimate kernel_s = cold.kernel_s.estimate();
      const double allowed_s = precision() * kernel_s.median;
      tight = kernel_s.half_width() <= allowed_s &&
              cold.delay_s.estimate().half_width() <= std::max(allowed_s, 0.15e-6);
    }
    timed_out_ = !tight && watch_.seconds() >= settings_.timeout_s;
    timing_.kernel_s = cold.kernel_s.estimate();
    timing_.kernel_spread_s = spread_of(cold.kernel_s.samples());
    timing_.left_bytes = on_.calibration.left_bytes(cold.delay_s.estimate());
    timing_.write_back_s = on_.calibration.write_back_s(cold.delay_s.estimate());
    timing_.sm_clock_mhz = median_of(clocks).median;
    sampler_.expect_call_s(timing_.kernel_s.median);
  }

  Estimate take_series(std::size_t most_rounds,
                       const std::function<void(Series&)>& add_round) const {
    // For slow work these are all much like the kernel's time, and get no more than it took.
    const StoppingRule rule{8, most_rounds, 0,
                            std::min(settings_.timeout_s, std::max(0.25, watch_.seconds() / 2))};
    const Stopwatch watch;
    Series series;
    for (Estimate found; !rule.stops(series, found.half_width() <= 2 * precision() * found.median,
                                     watch.seconds());) {
      add_round(series);
      found = series.estimate();
    }
    return series.estimate();
  }

  void take_sustained() {
    const double share =
        std::isnan(written_share_) ? (timing_.left_bytes.low > 0 ? 1 : 0) : written_share_;
    const auto writers = static_cast<unsigned>(std::lround(share * Sweeper::kAllWrite));
    const Estimate found = take_series(32, [&](Series& s) { sampler_.add_sustained(s, writers); });
    if (!sampler_.synchronises() && found.median > 0) timing_.sustained_s = found;
  }

  void take_hot() {
    std::size_t calls = sampler_.calls_in(1e-3, 128);
    std::function<void()> batch = repeated(calls);
    try {
      timing_.hot_s = take_series(16, [&, failures = 0](Series& series) mutable {
        if (sampler_.add_hot(series, batch, calls)) return;
        if (++failures > 12) throw NoBatch();
        // CUDA queues about a thousand launches, and then makes the host wait.
        batch = repeated(calls = (calls + 1) / 2);
      });
      timing_.hot_s.samples *= calls;
    } catch (const NoBatch&) {
      timing_.warnings.emplace_back(
          "Two calls could not be queued at once, so there is no hot time.");
    }
  }
  struct NoBatch : std::exception {};

  void add_warnings() {
    std::vector<std::string>& warnings = timing_.warnings;
    const std::string throttle = joined(throttle_names(timing_.clock_reasons), ", ");
    const double rated_mhz = on_.gpu.device().sm_clock_mhz;
    if (!throttle.empty()) {
      warnings.push_back("The GPU was throttled (" + throttle + "), so this may not repeat.");
    } else if (timing_.sm_clock_mhz < 0.95 * rated_mhz) {
      warnings.push_back("The clock was over 5% under the rated " + fixed(rated_mhz, 0) + " MHz.");
    }
    if (sampler_.synchronises() && !has(exec_tag::sync)) {
      warnings.emplace_back(
          "The work waits for the GPU, or has too many launches to queue, so launch delay is in "
          "its time. exec_tag::sync says so sooner.");
    }
    if (has(exec_tag::graph) && !is_graph())
      warnings.emplace_back("Work that synchronises or takes a timer is not timed as a graph.");
    if (timed_out_) {
      warnings.emplace_back("--timeout came before the interval was tight.");
    } else if (timing_.kernel_s.half_width() > std::max(0.02 * timing_.kernel_s.median, 0.2e-6)) {
      warnings.emplace_back("The time is noisy. --precision 1 samples until it is within 1%.");
    }
  }

  Stopwatch watch_;
  Instruments& on_;
  Settings settings_;
  Work direct_;
  double written_share_;
  Work work_;
  Sampler sampler_;
  Timing timing_;
  bool timed_out_ = false;
};

}  // namespace gpuwhy::bench::internal
