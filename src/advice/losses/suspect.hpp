#pragma once

// What the rules for losses are given, and what they return.

#include <functional>

#include "advice/losses/loss.hpp"
#include "trace/kernel_class.hpp"

namespace gpuwhy::advice {

/// What even a kernel that does nothing takes.
inline constexpr double kEmptyKernelNs = 2e3;

/// How well a cure is taken to work.
enum class Hope : std::uint8_t { kLeast, kLikely, kMost };

struct ByHope {
  double least = 0;
  double likely = 0;
  double most = 0;

  double operator[](Hope hope) const {
    if (hope == Hope::kLikely) return likely;
    return hope == Hope::kLeast ? least : most;
  }
};

using Mend = std::function<void(Script&, Hope)>;

/// A loss, if its cure turns out to save time in the replay.
struct Suspect {
  Loss loss;
  Mend mend;
  std::vector<Mend> peer_mends;  ///< What the same cure does to another rank.
};

using Suspects = std::vector<Suspect>;

/// Some of a script's actions or tasks, by their indices.
using Indices = std::vector<std::size_t>;

/// What the host does between two calls.
enum class HostJob : std::uint8_t { kCall, kDispatch, kLoading, kSaving, kOwnWork };

/// The steps, with what several rules need to know of them.
class Scene {
 public:
  explicit Scene(const Steps& found);

  const Steps& steps;
  const Script& script;
  const Code& code;
  Framework framework;

  const Shape& shape(const Task& task) const { return steps.loop.shapes[task.shape]; }
  const KernelClass& class_of(const Task& task) const { return classes_[task.shape]; }
  /// Of the SMs, by its grid; missing for a copy.
  double filled_share(const Task& task) const { return filled_shares_[task.shape]; }
  HostJob job_of(std::size_t action) const { return host_jobs_[action]; }
  bool is_loading(StackId stack) const;
  bool is_saving(StackId stack) const;
  bool is_optimizing(StackId stack) const;

  /// The innermost frame of the user's, or of a library that builds on the framework.
  StackId author_frame(StackId stack) const;

  /// The line of the loop's body that the stack comes from.
  StackId loop_frame(StackId stack) const;

  Indices actions_where(const std::function<bool(std::size_t)>& test) const;
  Indices tasks_where(const std::function<bool(const Task&)>& test) const;
  /// The same, with a list for each of the user's lines that launched any.
  std::vector<Indices> tasks_by_line(const std::function<bool(const Task&)>& test) const;

  /// A loss on the line that covers those stacks.
  Loss loss_at(LossKind kind, Cure cure, const StackWeights& weights) const;
  /// The same, with their time and count as evidence.
  Loss loss_of_actions(LossKind kind, Cure cure, const Indices& actions) const;
  Loss loss_of_tasks(LossKind kind, Cure cure, const Indices& tasks) const;

  /// Moves a loss that is spread over a model to the line that calls the model.
  void move_to_model_call(Loss& loss) const;

  /// Whether so much time in each step could come to a loss that is worth reporting.
  bool matters(double time_ns) const { return time_ns >= 0.01 * steps.loop.mean_ns; }

 private:
  void sort_host_time();
  void find_frames_around_loop();

  std::vector<KernelClass> classes_;  // These two by shape.
  std::vector<double> filled_shares_;
  std::vector<HostJob> host_jobs_;    // By action.
  std::vector<bool> is_around_loop_;  // By frame.
};

/// Takes actions out, with their waiting and their work.
void leave_out(Script& script, const Indices& actions);

/// Shortens kernels to `share` of their time, beyond what even an empty one takes.
void speed_up(Script& script, const Indices& tasks, double share);

}  // namespace gpuwhy::advice
