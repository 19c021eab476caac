#include "advice/limiters/subject.hpp"

namespace gpuwhy::advice {

Advice for_latency(const Subject& subject) {
  const double occupancy_pct = subject.counters.occupancy_pct;
  const bool few_threads = subject.counters.while_busy(occupancy_pct) < 25;
  const bool has_kernels = subject.gpu.trace && subject.gpu.trace->has_counters;
  const Remedy look = has_kernels ? Remedy::kSeeStalledKernels : Remedy::kProfileStalls;
  return {.kind = Kind::kLatency,
          .remedy = few_threads ? Remedy::kRunMoreThreads : look,
          .evidence = {.occupancy_pct = occupancy_pct}};
}

}  // namespace gpuwhy::advice
