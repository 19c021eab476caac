#pragma once

// The host's side of a trace. Names and stacks are sent once, and then go by their numbers.

#include <compare>
#include <cstdint>
#include <string_view>

#include "model/events.hpp"

namespace gpuwhy {

/// These bound what a writer and a reader keep.
inline constexpr std::size_t kMostNames = 1 << 16;
inline constexpr std::size_t kMostStacks = 1 << 18;

/// A stack is its innermost frame, and the stack that called it.
struct Stack {
  StackId caller = 0;  ///< Always a lower number than its own.
  NameId file = 0;
  NameId function = 0;
  std::uint32_t line = 0;
  NameId source = 0;  ///< The line's text, for the user's own code.

  // Only profilers' traces have these, and no lines, so recordings do not store them.
  NameId callee = 0;     ///< What the frame is calling, which tells its places apart.
  NameId operation = 0;  ///< Of an innermost frame: the operator or range that it is in.
  NameId inputs = 0;     ///< The sizes of that operator's tensors, if it is a product.

  auto operator<=>(const Stack&) const = default;
};

enum class HostEventKind : std::uint8_t {
  kCall,      ///< Of CUDA's runtime or driver.
  kOperator,  ///< Of a framework, such as aten::mm.
  kRange,     ///< One that the program named, through NVTX or a profiler.
  kSample,    ///< Where a thread stood. It lasts for as long as it was seen there.

  /// From here on every call is traced; before it, some may not have been. Its `correlation`
  /// counts the graphs that the process has launched so far.
  kWindow,

  /// The process is rank `correlation` of `stream` ranks.
  kRank,
  /// It enters the `correlation`-th collective of the communicator `stream`, with `bytes` of its
  /// own. The communicator is 0 where NCCL does not tell them apart. Between windows most are left
  /// out.
  kCollective,
};

/// What one thread did for a while. Those of a thread nest by their times.
struct HostEvent {
  HostEventKind kind = HostEventKind::kCall;
  std::int64_t start_ns = 0;  ///< On the clock of the GPU's events.
  std::int64_t duration_ns = 0;
  std::uint32_t process = 0;
  std::uint32_t thread = 0;
  NameId name = 0;
  StackId stack = 0;

  // The rest are for calls.
  std::uint32_t correlation = 0;  ///< That of the work that it launched.
  std::uint32_t stream = 0;       ///< These two for a call that waits, or records an event.
  std::uint32_t cuda_event = 0;
  std::uint32_t tracer_ns = 0;  ///< What tracing cost since the call before.
  bool backward = false;        ///< Made by autograd. Its stack is then that of the forward line.
  bool is_causal = false;       ///< Attention that may leave out half of its `flops`.
  bool is_of_lists = false;     ///< An operator whose `bytes` count elements.
  std::uint8_t axes = 0;        ///< These two for an elementwise operator's loops.
  std::uint8_t tensors = 0;
  std::uint64_t bytes = 0;  ///< These two also for a profiler's operator, if its sizes tell them.
  double flops = 0;

  std::int64_t end_ns() const { return start_ns + duration_ns; }
  bool is_valid() const { return Event{start_ns, duration_ns}.is_valid(); }
  bool operator==(const HostEvent&) const = default;
};

inline constexpr std::string_view kProfilerStepName = "ProfilerStep";  ///< As a frame of a stack.

/// Whether this is the name of the range that the PyTorch profiler puts around a step.
inline bool names_profiler_step(std::string_view name) { return name.starts_with("ProfilerStep#"); }

}  // namespace gpuwhy
