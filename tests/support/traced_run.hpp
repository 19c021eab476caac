#pragma once

// Constructed kernel traces, alone or beside a scenario's samples.

#include "support/scenario.hpp"

namespace gpuwhy {

Shape kernel(std::uint32_t blocks, std::string name = "work", std::uint32_t threads = 1024,
             std::uint32_t registers = 32);

/// The GPU of this name in the built-in table.
Device gpu_named(const std::string& name);

class TracedRun {
 public:
  /// Repeats an event from `start_s` until `end_s`, each `length_s` long and `gap_s` after the
  /// last.
  TracedRun& add(const Shape& shape, double start_s, double end_s, double length_s = 0.001,
                 double gap_s = 1e-6);

  void play(RecordingSink& sink) const;

  GpuFindings analyse(const Device& device = gpu_named("H100 SXM")) const;

  /// The events come after all the samples, and backwards.
  GpuFindings analyse(const Scenario& scenario, const Sensors& sensors) const;

 private:
  std::vector<Shape> shapes_;
  std::vector<Event> events_;
};

}  // namespace gpuwhy
