#pragma once

// --why: a row's limiter and energy, from running it back to back for long enough to read sensors.

#include <gpuwhy/detail/bench/measurement.hpp>

namespace gpuwhy::bench::internal {

struct SteadyRun {
  detail::Counters counters;
  detail::Figure power_w;
  double call_s = kNotMeasured;
};

inline SteadyRun run_steadily(Instruments& on, const Work& work, double call_s) {
  const auto batch = static_cast<std::size_t>(std::clamp(5e-3 / call_s, 1.0, 400.0));
  detail::SteadyMeter meter(on.sensors.power());
  std::size_t batches = 0;
  // One batch is always queued while the one before it is awaited.
  const auto run_for = [&](double seconds) {
    const Stopwatch watch;
    for (batches = 0; batches < 2 || watch.seconds() < seconds; ++batches) {
      if (stop_signal != 0) throw Interrupted();
      for (std::size_t i = 0; i < batch; ++i) run_untimed(work);
      on.gpu.mark(batches % 2);
      if (batches > 0) on.gpu.wait_for_mark((batches - 1) % 2);
      meter.poll();
    }
    on.gpu.wait();
    return watch.seconds();
  };
  run_for(meter.settle_s());
  const Sensors::Snapshot start = on.sensors.snapshot();
  meter.start();
  const double seconds = run_for(0.8);
  return {on.sensors.counters_since(start), meter.finish(),
          seconds / static_cast<double>(batches * batch)};
}

inline std::string counter_evidence(const detail::Counters& counters) {
  const Pipe pipe = counters.busiest_pipe();
  const auto part = [](std::string_view what, double pct) {
    return std::isnan(pct) ? "" : std::string(what) + " " + fixed(pct, 0) + "%";
  };
  return listed({part("SMs", counters.sm_pct), part("DRAM", counters.dram_pct),
                 part(name(pipe), counters.pipe(pipe))},
                ", ");
}

inline Explanation explain(const Row& row, const Device& device, const SteadyRun& run) {
  const Timing& timing = row.timing;
  Explanation why{
      {}, "", run.power_w.value, run.power_w.value * run.call_s, run.power_w.error * run.call_s};
  const bool counted = run.counters.busy_pct > 0 && !std::isnan(run.counters.sm_pct);
  // The counters then describe other work than the row's cold figures do.
  const bool cache_helps = timing.hot_s.median < 0.9 * timing.sustained_s.median - 0.5e-6;
  const double dram_share = row.bytes_s(timing.sustained_s) / device.dram_peak_bytes_s;
  if (counted && !cache_helps) {
    why.verdict = detail::judge_counters(run.counters);
    why.evidence = counter_evidence(run.counters);
    return why;
  }
  if (dram_share >= 0.7 && dram_share <= 1) {
    why.verdict = {{Limiter::kMemory}};
    why.evidence = "declared bytes at " + percent_text(dram_share) + " of the peak";
    return why;
  }
  for (const Counter& counter : row.counters) {
    const double share = row.shown(counter) / counter.peak;
    if (counter.is_rate && share >= 0.7)
      why.evidence = counter.name + " at " + percent_text(share) + " of its peak";
  }
  if (why.evidence.empty())
    why.evidence = counted ? "repeated, it runs from L2" : "no counters before Hopper";
  return why;
}

}  // namespace gpuwhy::bench::internal
