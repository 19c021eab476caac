// Long kernels with too few blocks for the GPU's SMs.

#include "advice/losses/rules.hpp"

namespace gpuwhy::advice {
namespace {

constexpr double kShortestSmallGridNs = 30e3;  // A shorter kernel is mostly its own start and end.
constexpr double kMostFilledShare = 0.3;

}  // namespace

Suspects small_grids(const Scene& scene) {
  const auto is_small = [&](const Task& task) {
    return task.use == Use::kCompute && task.duration_ns >= kShortestSmallGridNs &&
           scene.filled_share(task) <= kMostFilledShare;
  };
  Suspects suspects;
  for (const Indices& tasks : scene.tasks_by_line(is_small)) {
    Loss loss = scene.loss_of_tasks(LossKind::kUnderfilled, Cure::kWidenGrid, tasks);
    if (!scene.matters(loss.evidence.time_ns)) continue;
    // A library chooses its grids by the sizes that it is given.
    if (scene.framework != Framework::kOther ||
        classify(*loss.evidence.kernel).job != KernelJob::kOther)
      loss.cure = Cure::kGiveLargerPieces;
    // Nothing here shows whether the work can be divided, or what would limit it next.
    suspects.push_back({loss, [=, &scene](Script& script, Hope hope) {
                          for (const std::size_t i : tasks) {
                            const double filled = scene.filled_share(script.tasks[i]);
                            const double left = ByHope{0.7, 2 * filled, filled}[hope];
                            speed_up(script, {i},
                                     std::max(left, left_at_limit(scene, script.tasks[i])));
                          }
                        }});
  }
  return suspects;
}

}  // namespace gpuwhy::advice
