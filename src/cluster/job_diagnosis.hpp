#pragma once

// What a job's means say, by the rules of `explain` and the model of `fit`.

#include <gpuwhy/limiter.hpp>

#include "cluster/job.hpp"
#include "model/gpu_table.hpp"

namespace gpuwhy {

/// What a site knows of its GPUs.
struct SiteGpus {
  std::vector<GpuSpec> boards;   ///< What jobs run on where nothing else names it.
  std::vector<GpuSpec> offered;  ///< What may be suggested; if empty, slices and servers' GPUs.
};

struct JobDiagnosis {
  Candidates candidates = Candidates::all();
  std::string words;
  std::string suggested_gpu;  ///< Empty if the means support none.
  std::string suggestion;     ///< A sentence on that GPU, or on why there is none.
};

JobDiagnosis diagnose(const Job& job, const Usage& usage, const GpuTable& table,
                      const SiteGpus& site);

}  // namespace gpuwhy
