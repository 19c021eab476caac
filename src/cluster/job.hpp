#pragma once

// A Slurm job, and what its GPUs did on average.

#include <string>
#include <vector>

#include "model/readings.hpp"

namespace gpuwhy {

struct Job {
  std::string id;      ///< As users know it: "123_7", "123+0".
  std::string raw_id;  ///< The number that the nodes know.
  std::string user;
  std::string cluster;
  std::string partition;
  std::string qos;
  std::string gpu_type;  ///< Slurm's name, such as "h100"; empty if there is none, or several.
  double gpus = 0;
  double start_unix_s = kMissing;
  double end_unix_s = kMissing;  ///< Missing while it runs.
  double elapsed_s = 0;
  double counted_s = 0;  ///< Less than `elapsed_s` where time before the window is left out.
};

/// Means over a whole job.
struct Usage {
  /// Why the figures cannot be used, as a clause; empty if they can. Always a literal.
  std::string_view problem;
  bool corrupt = false;

  std::vector<std::string> nodes;
  std::vector<double> utilization_pct;  ///< These two have one value for each GPU.
  std::vector<double> sm_pct;
  bool coarse = false;  ///< Whether shares of 10% and more may be rounded to tens.

  Readings others;  ///< Of the busiest GPU in each channel; memory is the peak.
  double memory_mib = kMissing;
  std::string gpu_name;
};

}  // namespace gpuwhy
