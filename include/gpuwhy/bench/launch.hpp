#pragma once

// What a benchmark's timed code is given.

#include <functional>
#include <gpuwhy/bench/error.hpp>
#include <gpuwhy/detail/cuda.hpp>
#include <utility>

namespace gpuwhy::bench {

class Launch {
 public:
  explicit Launch(::CUstream_st* stream) : stream_(stream) {}

  /// The `cudaStream_t` that is timed.
  ::CUstream_st* get_stream() const { return stream_; }

 private:
  ::CUstream_st* stream_;
};

/// Brackets the timed part of a call. What comes before and after it may do anything.
class Timer {
 public:
  Timer(std::function<void()> on_start, std::function<void()> on_stop)
      : on_start_(std::move(on_start)), on_stop_(std::move(on_stop)) {}

  void start() {
    expect(0);
    on_start_();
    ++calls_;
  }

  void stop() {
    expect(1);
    on_stop_();
    ++calls_;
  }

  void expect_stopped() const { expect(2); }

 private:
  void expect(int calls) const {
    if (calls_ != calls) throw Error("Call timer.start() and then timer.stop(), once each.");
  }

  std::function<void()> on_start_, on_stop_;
  int calls_ = 0;
};

/// Says how to time the work. Tags combine with `|`.
struct ExecTag {
  unsigned bits = 0;

  constexpr ExecTag operator|(ExecTag other) const { return {bits | other.bits}; }
  constexpr bool has(ExecTag other) const { return (bits & other.bits) != 0; }
};

namespace exec_tag {
inline constexpr ExecTag none{0};
inline constexpr ExecTag sync{1};      ///< The work waits for the GPU, so launch delay is timed.
inline constexpr ExecTag timer{2};     ///< Implied by work that takes a `Timer&`.
inline constexpr ExecTag no_batch{4};  ///< No sustained and no hot time.
inline constexpr ExecTag graph{8};     ///< Captured once, and timed as a CUDA graph.
}  // namespace exec_tag

}  // namespace gpuwhy::bench
