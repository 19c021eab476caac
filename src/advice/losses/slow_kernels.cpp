// Kernels whose counters show them far from every limit, though they have blocks for all SMs.

#include "advice/losses/rules.hpp"
#include "model/means.hpp"
#include "trace/counters/headroom.hpp"

namespace gpuwhy::advice {
namespace {

constexpr double kShortestSlowKernelNs = 20e3;  // A shorter one is much its own start and end.
// Counters say how far a limit is, but not whether the work could ever reach it. So the likely
// kernel gets only to where it would no longer be called stalled, and gains a third at most.
constexpr double kLikelyShareOfLimit = 0.65;
constexpr double kLeastLikelyLeft = 2.0 / 3;

}  // namespace

Suspects slow_kernels(const Scene& scene) {
  const Trace* trace = scene.steps.trace.get();
  if (trace == nullptr) return {};
  const auto is_stalled = [&](const Task& task) {
    // No user will write a better product or attention than the libraries have.
    const KernelJob job = scene.class_of(task).job;
    if (job == KernelJob::kProduct || job == KernelJob::kFusedAttention) return false;
    const auto group = trace->groups.find({task.shape, task.traced_ns});
    return task.use == Use::kCompute && task.traced_ns >= kShortestSlowKernelNs &&
           scene.shape(task).kind == EventKind::kKernel && group != trace->groups.end() &&
           group->second.verdict.limiter() == Limiter::kLatency;
  };
  Suspects suspects;
  for (const Indices& tasks : scene.tasks_by_line(is_stalled)) {
    Loss loss = scene.loss_of_tasks(LossKind::kSlowKernel, Cure::kRewriteKernel, tasks);
    if (!scene.matters(loss.evidence.time_ns)) continue;
    Mean share;
    for (const std::size_t i : tasks)
      share.add(left_at_limit(scene, scene.script.tasks[i]), scene.script.tasks[i].traced_ns);
    loss.evidence.limit_pct = 100 * share.value();
    suspects.push_back({loss, [=, &scene](Script& script, Hope hope) {
                          for (const std::size_t i : tasks) {
                            const double left = left_at_limit(scene, script.tasks[i]);
                            const double likely =
                                std::max(left / kLikelyShareOfLimit, kLeastLikelyLeft);
                            script.tasks[i].shorten_to(ByHope{1, likely, left}[hope]);
                          }
                        }});
  }
  return suspects;
}

double left_at_limit(const Scene& scene, const Task& task) {
  if (!scene.steps.trace) return 0;
  return or_else(1 - headroom_share(*scene.steps.trace, task.shape, task.traced_ns), 0);
}

}  // namespace gpuwhy::advice
