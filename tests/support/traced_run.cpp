#include "support/traced_run.hpp"

#include "model/gpu_table.hpp"

namespace gpuwhy {

Shape kernel(std::uint32_t blocks, std::string name, std::uint32_t threads,
             std::uint32_t registers) {
  return {.grid = {blocks, 1, 1},
          .block = {threads, 1, 1},
          .registers = registers,
          .name = std::move(name)};
}

Device gpu_named(const std::string& name) {
  Device device{.id = "0", .name = name};
  add_peaks_from_table(device);
  return device;
}

TracedRun& TracedRun::add(const Shape& shape, double start_s, double end_s, double length_s,
                          double gap_s) {
  const auto nanoseconds = [](double seconds) { return std::llround(seconds * 1e9); };
  for (std::int64_t at = nanoseconds(start_s); at < nanoseconds(end_s);
       at += nanoseconds(length_s + gap_s)) {
    events_.push_back({nanoseconds(Scenario::kStartS) + at, nanoseconds(length_s),
                       shape.kind == EventKind::kKernel ? 0U : 1'000'000U,
                       static_cast<std::uint32_t>(shapes_.size())});
  }
  shapes_.push_back(shape);
  return *this;
}

void TracedRun::play(RecordingSink& sink) const {
  for (std::size_t i = 0; i < shapes_.size(); ++i) sink.on_shape(i, shapes_[i]);
  for (const Event& event : events_) sink.on_event(0, event);
}

GpuFindings TracedRun::analyse(const Device& device) const {
  Analyzer analyzer;
  analyzer.on_source({.traced = true});
  analyzer.on_device(0, device);
  play(analyzer);
  analyzer.on_end({});
  return analyzer.finish().gpus.at(0);
}

GpuFindings TracedRun::analyse(const Scenario& scenario, const Sensors& sensors) const {
  Analyzer analyzer;
  analyzer.on_source({.interval_s = sensors.interval_s, .traced = true});
  analyzer.on_device(0, h100());
  scenario.play(sensors, 0, analyzer);
  TracedRun backwards = *this;
  std::ranges::reverse(backwards.events_);
  backwards.play(analyzer);
  analyzer.on_end({});
  return analyzer.finish().gpus.at(0);
}

}  // namespace gpuwhy
