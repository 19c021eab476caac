#include "support/scenario.hpp"

#include <algorithm>

namespace gpuwhy {

using enum Channel;

Readings with(Readings base, std::initializer_list<std::pair<Channel, float>> changes) {
  for (const auto& [channel, value] : changes) base[channel] = value;
  return base;
}

namespace work {

Readings idle() {
  Readings readings;
  for (const Channel channel :
       {kUtilization, kMemoryUtilization, kSm, kOccupancy, kTensor, kFp32, kFp64, kFp16, kInteger,
        kDram, kPcieTx, kPcieRx, kNvlinkTx, kNvlinkRx, kClockReasons}) {
    readings[channel] = 0;
  }
  return with(readings,
              {{kPower, 120}, {kSmClock, 1980}, {kMemoryUsed, 60'000}, {kTemperature, 50}});
}

Readings tensor() {
  return with(idle(), {{kUtilization, 99},
                       {kMemoryUtilization, 33},
                       {kSm, 96},
                       {kOccupancy, 14},
                       {kTensor, 93},
                       {kDram, 26},
                       {kPower, 698},
                       {kSmClock, 1373},
                       {kClockReasons, 4}});
}
Readings fp32() {
  return with(idle(), {{kUtilization, 100},
                       {kMemoryUtilization, 8},
                       {kSm, 99},
                       {kOccupancy, 12},
                       {kFp32, 75},
                       {kDram, 6},
                       {kPower, 635}});
}
Readings streaming() {
  return with(idle(), {{kUtilization, 99},
                       {kMemoryUtilization, 100},
                       {kSm, 98},
                       {kOccupancy, 81},
                       {kInteger, 3},
                       {kDram, 89},
                       {kPower, 508}});
}
Readings training() {
  return with(idle(), {{kUtilization, 100},
                       {kMemoryUtilization, 73},
                       {kSm, 92},
                       {kOccupancy, 55},
                       {kInteger, 23},
                       {kTensor, 12},
                       {kDram, 58},
                       {kPower, 555}});
}
Readings ten_blocks() {
  return with(idle(),
              {{kUtilization, 100}, {kSm, 7.5F}, {kOccupancy, 3}, {kFp32, 7}, {kPower, 149}});
}
Readings pointer_chase() {
  return with(idle(), {{kUtilization, 100},
                       {kMemoryUtilization, 1},
                       {kSm, 97},
                       {kOccupancy, 1.5F},
                       {kDram, 1},
                       {kPower, 137}});
}
Readings pinned_copy() {
  return with(
      idle(),
      {{kUtilization, 100}, {kMemoryUtilization, 2}, {kDram, 1}, {kPcieRx, 40'000}, {kPower, 128}});
}
Readings tiny_kernels() { return with(idle(), {{kUtilization, 40}, {kSm, 0.2F}, {kPower, 125}}); }
Readings spinning() {
  return with(idle(),
              {{kUtilization, 100}, {kSm, 12}, {kOccupancy, 3}, {kInteger, 1}, {kPower, 140}});
}

}  // namespace work

Device h100(std::string id) {
  return {.id = std::move(id),
          .name = "NVIDIA H100 80GB HBM3",
          .memory_mib = 81'559,
          .pcie_peak_mib_s = 60'096};
}

std::ostream& operator<<(std::ostream& out, const Sensors& sensors) {
  return out << "every " << sensors.interval_s << " s from " << sensors.offset_s
             << (sensors.counters ? " with" : " without") << " counters";
}

std::vector<Sensors> usual_sensors() {
  std::vector<Sensors> all;
  for (const double interval_s : {0.2, 1.003}) {
    for (const bool counters : {true, false}) {
      for (const double offset : {0.0, 0.3, 0.55, 0.8})
        all.push_back({interval_s, counters, offset * interval_s});
    }
  }
  return all;
}

Scenario& Scenario::then(double seconds, const Readings& readings) {
  ends_s_.push_back((ends_s_.empty() ? 0 : ends_s_.back()) + seconds);
  steps_.push_back(readings);
  return *this;
}

Scenario& Scenario::then(int times, const Scenario& part) {
  for (int time = 0; time < times; ++time) {
    for (std::size_t i = 0; i < part.steps_.size(); ++i) {
      then(part.ends_s_[i] - (i == 0 ? 0 : part.ends_s_[i - 1]), part.steps_[i]);
    }
  }
  return *this;
}

Scenario& Scenario::mark(std::string name) {
  marks_.push_back({kStartS + (ends_s_.empty() ? 0 : ends_s_.back()), std::move(name)});
  return *this;
}

Readings Scenario::mean(double from_s, double to_s) const {
  ReadingMeans means;
  for (auto end = std::ranges::upper_bound(ends_s_, from_s); end != ends_s_.end() && from_s < to_s;
       ++end) {
    means.add(steps_[end - ends_s_.begin()], static_cast<float>(std::min(*end, to_s) - from_s));
    from_s = *end;
  }
  return means.value();
}

void Scenario::play(const Sensors& sensors, std::size_t device, RecordingSink& sink) const {
  auto mark = marks_.begin();
  for (int tick = 0; sensors.offset_s + tick * sensors.interval_s < ends_s_.back(); ++tick) {
    const double now_s = sensors.offset_s + tick * sensors.interval_s;
    for (; mark != marks_.end() && mark->unix_s <= kStartS + now_s; ++mark) sink.on_mark(*mark);
    Sample sample{kStartS + now_s, kMissing,
                  steps_[std::ranges::lower_bound(ends_s_, now_s) - ends_s_.begin()]};
    Readings& readings = sample.readings;
    const Readings snapshot = mean(now_s - 0.15, now_s);
    const Readings since = mean(now_s - sensors.interval_s, now_s);
    for (const Channel channel : {kUtilization, kMemoryUtilization})
      readings[channel] = std::round(snapshot[channel]);
    for (auto i = static_cast<std::size_t>(kEngine); i <= static_cast<std::size_t>(kNvlinkRx);
         ++i) {
      readings.values[i] = sensors.counters ? since.values[i] : kMissing;
    }
    readings[kPower] = mean(now_s - 1, now_s)[kPower];
    for (const Channel channel : sensors.absent) readings[channel] = kMissing;
    sink.on_sample(device, sample);
  }
}

GpuFindings Scenario::analyse(const Sensors& sensors, const Device& device) const {
  Analyzer analyzer;
  analyzer.on_source({.cpu_cores = 16});
  analyzer.on_device(0, device);
  play(sensors, 0, analyzer);
  analyzer.on_end({});
  return analyzer.finish().gpus.at(0);
}

Findings analyse_node(const std::vector<Scenario>& gpus, const Sensors& sensors) {
  Analyzer analyzer;
  analyzer.on_source({});
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    analyzer.on_device(i, h100(std::to_string(i)));
    gpus[i].play(sensors, i, analyzer);
  }
  analyzer.on_end({});
  return analyzer.finish();
}

}  // namespace gpuwhy
