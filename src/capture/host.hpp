#pragma once

#include <string>

#include "model/recording.hpp"

namespace gpuwhy {

std::string host_name();

/// The Slurm job that this process is part of, or empty.
std::string slurm_job();

/// This machine, its CPU and its Slurm job.
Source describe_host();

/// Unix time that never steps, whatever is done to the system's clock.
class SteadyUnixClock {
 public:
  SteadyUnixClock();
  double now_s() const;

 private:
  double offset_s_;
};

}  // namespace gpuwhy
