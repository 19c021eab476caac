#pragma once

#include <optional>
#include <vector>

#include "capture/processes/sharing.hpp"
#include "model/gpu_source.hpp"
#include "model/means.hpp"

namespace gpuwhy {

/// Makes a recording's stream from live GPUs. The caller keeps the time, so tests need not wait.
class Recorder {
 public:
  /// Describes the source and the devices to `sink`, and takes the first sample.
  Recorder(GpuSource& gpus, const Source& source, RecordingSink& sink, double now_s);

  /// From now on, also records this command's CPU use, and which GPUs it shares.
  void watch_command(ProcessTree tree, double now_s);

  /// For when a warning has already said why some GPUs have no counters.
  void expect_no_counters() { misses_counters_ = false; }

  /// From now on, also records the driver's 20 ms samples wherever the power moves.
  void keep_fine_power() { keeps_fine_power_ = true; }

  void sample(double now_s, bool last = false);

  /// Takes the last sample and ends the stream.
  void finish(double now_s, const Ending& ending);

 private:
  struct Watched {
    Sharing sharing;
    Sharing::Count processes;
    bool ever_answered = false;
    bool ever_counted = false;
    bool ever_powered = false;
    bool lost = false;
    Mean sampled_mhz, unsampled_mhz;  ///< Under load, with PM sampling and without.
    double boost_mhz = kMissing;
    double pcie_peak_mib_s = kMissing;            ///< As last described.
    double looked_s = kMissing;                   ///< For fine power.
    float least_w = kMissing, most_w = kMissing;  ///< Since then.
  };

  void describe(std::size_t device);
  void poll_processes(double now_s);
  void add_fine_power(std::size_t device, const Sample& sample);
  void warn_about(auto test, std::string_view problem);
  void warn_about_sharing();
  void warn_about_clocks();

  GpuSource& gpus_;
  RecordingSink& sink_;
  std::string host_, job_;
  std::vector<Watched> watched_;
  std::optional<ProcessTree> tree_;
  CpuUse cpu_;
  bool misses_counters_;
  bool keeps_fine_power_ = false;
  double start_s_;
  double polled_s_ = kMissing;
};

}  // namespace gpuwhy
