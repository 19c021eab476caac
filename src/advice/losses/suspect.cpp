#include "advice/losses/suspect.hpp"

#include "trace/occupancy.hpp"

namespace gpuwhy::advice {
namespace {

constexpr double kShortestOwnWorkNs = 0.3e6;
constexpr double kLongestFrameworkPauseNs = 3e6;

Framework framework_of(const Script& script, const Code& code, const std::vector<Shape>& shapes) {
  // Their compiled operators leave no Python frame, so the kernels' names count too.
  for (const Task& task : script.tasks) {
    const std::string& name = shapes[task.shape].name;
    if (contains(name, "at::native") || code.has_file(task.stack, {"/torch/"}))
      return Framework::kPyTorch;
    if (name.starts_with("cupy_") || code.has_file(task.stack, {"/cupy/"})) return Framework::kCupy;
    if (name.starts_with("wrapped_") || contains(name, "_fusion") ||
        code.has_file(task.stack, {"/jax/"}))
      return Framework::kJax;
  }
  return Framework::kOther;
}

}  // namespace

Scene::Scene(const Steps& found)
    : steps(found),
      script(found.loop.script),
      code(found.loop.code),
      framework(framework_of(script, code, found.loop.shapes)) {
  std::ranges::transform(found.loop.shapes, std::back_inserter(classes_), classify);
  for (const Shape& shape : found.loop.shapes)
    filled_shares_.push_back(launch_fit(shape, found.device).sm_share());
  sort_host_time();
  find_frames_around_loop();
}

bool Scene::is_loading(StackId stack) const {
  return code.has_file(stack, {"/torch/utils/data/", "/tensorflow/python/data/", "/nvidia/dali/",
                               "/site-packages/grain/", "/site-packages/webdataset/"}) ||
         code.has_operation(stack, {"enumerate(DataLoader)#"});
}

bool Scene::is_saving(StackId stack) const {
  if (code.has_file(stack, {"/torch/distributed/checkpoint/", "/orbax/"})) return true;
  return std::ranges::any_of(code.frames(stack), [&](StackId frame) {
    const SourceLine line = code.line(frame);
    return contains(line.function, "save") &&
           has_any(line.file, {"/torch/serialization.py", "/safetensors/", "/transformers/",
                               "/lightning/", "/pytorch_lightning/", "/accelerate/"});
  });
}

// Lightning runs the whole step from within the optimizer, so only the innermost frame tells.
bool Scene::is_optimizing(StackId stack) const {
  return has_any(code.line(stack).file, {"/torch/optim/", "/timm/optim/"}) ||
         (code.line(stack).file.empty() && code.has_operation(stack, {"Optimizer.step#"}));
}

StackId Scene::author_frame(StackId stack) const {
  const StackId own = code.own_frame(stack);
  for (; stack != own && stack != 0; stack = code.caller(stack)) {
    if (is_of_library(code.line(stack).file)) return stack;
  }
  return own;
}

void Scene::sort_host_time() {
  const std::vector<Action>& actions = script.actions;
  host_jobs_.assign(actions.size(), HostJob::kCall);
  for (std::size_t first = 0, end = 0; first < actions.size(); first = end + 1) {
    double stretch_ns = 0;
    for (end = first; end < actions.size() && actions[end].kind == CallKind::kOther; ++end)
      stretch_ns += actions[end].own_ns;
    for (std::size_t i = first; i < end; ++i) {
      const StackId stack = actions[i].stack;
      // Without Python's frames, a profiler's trace does not show whose code ran.
      const bool in_framework = actions[i].backward ||
                                (steps.loop.is_profiled && code.line(stack).file.empty()) ||
                                code.has_file(stack, kFrameworkFolders, code.own_frame(stack));
      if (is_loading(stack)) {
        host_jobs_[i] = HostJob::kLoading;
      } else if (is_saving(stack)) {
        host_jobs_[i] = HostJob::kSaving;
      } else if (stretch_ns < (in_framework ? kLongestFrameworkPauseNs : kShortestOwnWorkNs)) {
        host_jobs_[i] = HostJob::kDispatch;
      } else {
        host_jobs_[i] = HostJob::kOwnWork;
      }
    }
  }
}

void Scene::find_frames_around_loop() {
  // Stacks come after their callers, so one pass from the back sums up each frame's actions.
  std::vector<std::size_t> counts(code.stack_count());
  for (const Action& action : script.actions) ++counts[action.stack];
  const std::size_t with_stack = script.actions.size() - counts[0];
  is_around_loop_.resize(counts.size());
  for (auto frame = static_cast<StackId>(counts.size() - 1); frame > 0; --frame) {
    counts[code.caller(frame)] += counts[frame];
    is_around_loop_[frame] =
        counts[frame] == with_stack || code.line(frame).callee == kProfilerStepName;
  }
}

StackId Scene::loop_frame(StackId stack) const {
  StackId outermost = code.own_frame(stack);
  for (const StackId frame : code.own_frames(stack)) {
    if (!is_around_loop_[frame]) outermost = frame;
  }
  return outermost;
}

Indices Scene::actions_where(const std::function<bool(std::size_t)>& test) const {
  Indices found;
  for (std::size_t i = 0; i < script.actions.size(); ++i) {
    if (test(i)) found.push_back(i);
  }
  return found;
}

Indices Scene::tasks_where(const std::function<bool(const Task&)>& test) const {
  Indices found;
  for (std::size_t i = 0; i < script.tasks.size(); ++i) {
    if (test(script.tasks[i])) found.push_back(i);
  }
  return found;
}

std::vector<Indices> Scene::tasks_by_line(const std::function<bool(const Task&)>& test) const {
  std::map<StackId, Indices> by_line;
  for (const std::size_t i : tasks_where(test))
    by_line[code.own_frame(script.tasks[i].stack)].push_back(i);
  std::vector<Indices> lines;
  lines.reserve(by_line.size());
  for (auto& [frame, tasks] : by_line) lines.push_back(std::move(tasks));
  return lines;
}

Loss Scene::loss_at(LossKind kind, Cure cure, const StackWeights& weights) const {
  const StackId frame = code.covering_frame(weights);
  StackWeights through_line = weights;
  std::erase_if(through_line,
                [&](const auto& entry) { return code.frame_on(entry.first, frame) == 0; });
  return {kind, cure, frame, heaviest(through_line)};
}

Loss Scene::loss_of_actions(LossKind kind, Cure cure, const Indices& actions) const {
  StackWeights weights;
  double total_ns = 0;
  for (const std::size_t i : actions) {
    weights[script.actions[i].stack] += script.actions[i].host_ns();
    total_ns += script.actions[i].host_ns();
  }
  Loss loss = loss_at(kind, cure, weights);
  loss.evidence.time_ns = total_ns / script.step_count();
  loss.evidence.count = static_cast<double>(actions.size()) / script.step_count();
  return loss;
}

Loss Scene::loss_of_tasks(LossKind kind, Cure cure, const Indices& tasks) const {
  StackWeights weights;
  std::map<std::uint32_t, double> ns_by_shape;
  LossEvidence evidence{.time_ns = 0, .count = 0, .bytes = 0};
  double dearest_ns = 0;
  for (const std::size_t i : tasks) {
    const Task& task = script.tasks[i];
    weights[task.stack] += task.duration_ns;
    evidence.time_ns += task.duration_ns / script.step_count();
    evidence.count += 1 / script.step_count();
    evidence.bytes += static_cast<double>(task.bytes) / script.step_count();
    const double shape_ns = ns_by_shape[task.shape] += task.duration_ns;
    if (shape_ns >= dearest_ns) evidence.kernel = &shape(task);
    dearest_ns = std::max(dearest_ns, shape_ns);
  }
  Loss loss = loss_at(kind, cure, weights);
  loss.evidence = evidence;
  return loss;
}

void Scene::move_to_model_call(Loss& loss) const {
  for (const StackId frame : code.frames(loss.frame)) {
    if (code.line(frame).function == "_call_impl") loss.frame = code.own_frame(frame);
  }
}

void leave_out(Script& script, const Indices& actions) {
  for (const std::size_t i : actions) {
    Action& action = script.actions[i];
    action.scale_host(0);
    action.holds_host = false;
    for (Task& task : script.tasks_of(action)) task.remove();
  }
}

void speed_up(Script& script, const Indices& tasks, double share) {
  for (const std::size_t i : tasks) {
    Task& task = script.tasks[i];
    const double fixed_share =
        task.traced_ns > kEmptyKernelNs ? kEmptyKernelNs / task.traced_ns : 1;
    task.shorten_to(fixed_share + share * (1 - fixed_share));
  }
}

}  // namespace gpuwhy::advice
