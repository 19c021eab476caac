#pragma once

// What ends a run: its time, or a signal.

#include <array>
#include <chrono>
#include <csignal>
#include <gpuwhy/bench/error.hpp>
#include <utility>

namespace gpuwhy::bench::internal {

/// The signal that asked the run to end, or 0.
inline volatile std::sig_atomic_t stop_signal = 0;

struct Interrupted : Error {
  Interrupted() : Error("Interrupted.") {}
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// While it lives, a first Ctrl-C or SIGTERM lets the run save its rows; a second one kills.
class StopSignals {
 public:
  StopSignals() {
    struct sigaction action{};
    action.sa_handler = [](int number) { stop_signal = number; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    stop_signal = 0;
    for (auto& [number, before] : saved_) {
      sigaction(number, nullptr, &before);
      if (before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
    }
  }
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals() {
    for (const auto& [number, before] : saved_) sigaction(number, &before, nullptr);
  }

 private:
  std::array<std::pair<int, struct sigaction>, 2> saved_ = {{{SIGINT, {}}, {SIGTERM, {}}}};
};

}  // namespace gpuwhy::bench::internal
