#pragma once

// Constructed runs, as a GPU's sensors would show them.

#include <vector>

#include "support/fixtures.hpp"

namespace gpuwhy {

/// `base` with some readings replaced.
Readings with(Readings base, std::initializer_list<std::pair<Channel, float>> changes);

/// Kinds of work, with the figures of an H100.
namespace work {
Readings idle();
Readings tensor();
Readings fp32();
Readings streaming();
Readings training();
Readings ten_blocks();
Readings pointer_chase();
Readings pinned_copy();
Readings tiny_kernels();
Readings spinning();  ///< A collective that waits.
}  // namespace work

Device h100(std::string id = "0");

struct Sensors {
  double interval_s = 0.2;
  bool counters = true;
  double offset_s = 0;  ///< Of the first sample.
  std::vector<Channel> absent;
};

std::ostream& operator<<(std::ostream& out, const Sensors& sensors);

/// 5 Hz and 1 Hz, with and without counters, at several offsets.
std::vector<Sensors> usual_sensors();

class Scenario {
 public:
  static constexpr double kStartS = 1.8e9;

  Scenario& then(double seconds, const Readings& readings);
  Scenario& then(int times, const Scenario& part);
  Scenario& mark(std::string name);

  /// Utilization sees the last 0.15 s, power the last second, and counters the whole interval.
  void play(const Sensors& sensors, std::size_t device, RecordingSink& sink) const;

  GpuFindings analyse(const Sensors& sensors = {}, const Device& device = h100()) const;

 private:
  Readings mean(double from_s, double to_s) const;

  std::vector<double> ends_s_;
  std::vector<Readings> steps_;
  std::vector<Mark> marks_;
};

/// One scenario a GPU, on one node.
Findings analyse_node(const std::vector<Scenario>& gpus, const Sensors& sensors = {});

}  // namespace gpuwhy
