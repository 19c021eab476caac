#pragma once

// --processes. Where the driver puts a process's code and buffers shifts all of its samples alike,
// so only fresh processes can average that out.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <gpuwhy/detail/bench/outputs.hpp>
#include <gpuwhy/detail/power.hpp>

namespace gpuwhy::bench::internal {

inline constexpr std::array<Estimate Timing::*, 6> kEstimates = {
    &Timing::kernel_s,    &Timing::left_bytes, &Timing::write_back_s,
    &Timing::sustained_s, &Timing::hot_s,      &Timing::dirty_start_s};

/// What another process measured of one row. It goes through a pipe as it lies in memory.
struct RowFigures {
  std::array<Estimate, kEstimates.size()> estimates;
  Spread kernel_spread_s;
};

/// One for each row, in the order in which they ran.
using ProcessFigures = std::vector<RowFigures>;

/// The mean of the processes' medians. Its interval is no narrower than their own allow.
inline Estimate pooled(const std::vector<Estimate>& processes) {
  std::vector<double> medians;
  std::size_t samples = 0;
  double squares = 0;
  for (const Estimate& each : processes) {
    medians.push_back(each.median);
    samples += each.samples;
    squares += each.half_width() * each.half_width();
  }
  const detail::Figure found = detail::mean_of(medians);
  const double half =
      std::fmax(found.error, std::sqrt(squares) / static_cast<double>(processes.size()));
  return {found.value, found.value - half, found.value + half, samples};
}

inline Spread pooled(const std::vector<Spread>& processes) {
  Spread all{kNotMeasured, 0, 0, kNotMeasured, 0, 0};
  for (const Spread& each : processes) {
    all.least = std::fmin(all.least, each.least);
    all.most = std::fmax(all.most, each.most);
    for (const auto part :
         {&Spread::lower_quartile, &Spread::upper_quartile, &Spread::mean, &Spread::deviation})
      all.*part += each.*part / static_cast<double>(processes.size());
  }
  return all;
}

/// Adds what the `others` measured of row number `row` to this process's `timing`.
inline void pool(const std::vector<ProcessFigures>& others, std::size_t row, Timing& timing) {
  if (others.empty() || !timing.kernel_s.known()) return;
  std::vector<RowFigures> measured;
  std::vector<Spread> spreads = {timing.kernel_spread_s};
  for (const ProcessFigures& process : others) {
    if (row >= process.size() || !process[row].estimates.front().known()) continue;
    measured.push_back(process[row]);
    spreads.push_back(process[row].kernel_spread_s);
  }
  timing.kernel_spread_s = pooled(spreads);
  for (std::size_t i = 0; i < kEstimates.size(); ++i) {
    Estimate& own = timing.*kEstimates[i];
    std::vector<Estimate> all = {own};
    for (const RowFigures& other : measured) {
      if (other.estimates[i].known()) all.push_back(other.estimates[i]);
    }
    if (own.known() && all.size() > 1) own = pooled(all);
  }
  if (measured.size() == others.size()) return;
  timing.warnings.push_back(
      "Only " + std::to_string(measured.size() + 1) + " of " + std::to_string(others.size() + 1) +
      " processes measured this. --processes needs a program that does not use CUDA before "
      "gpuwhy::bench::run.");
}

/// In a forked process, which says nothing and ends here.
[[noreturn]] inline void measure_for_parent(const std::function<Results()>& measure, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
  try {
    for (const Table& table : measure().tables) {
      for (const Row& row : table.rows) {
        RowFigures figures{{}, row.timing.kernel_spread_s};
        for (std::size_t i = 0; i < kEstimates.size(); ++i)
          figures.estimates[i] = row.timing.*kEstimates[i];
        if (write(pipe, &figures, sizeof figures) < 0) _exit(1);
      }
    }
  } catch (...) {
    _exit(1);  // The last process meets the same fault, and tells it.
  }
  _exit(0);
}

/// CUDA must not have been used yet, since a forked process could not go on with it.
inline ProcessFigures in_fresh_process(const std::function<Results()>& measure) {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0)
    throw Error("--processes: no process could be started: " + std::string(std::strerror(errno)) +
                ".");
  if (child == 0) measure_for_parent(measure, ends[1]);
  close(ends[1]);
  ProcessFigures rows;
  for (RowFigures row; read(ends[0], &row, sizeof row) == sizeof row;) rows.push_back(row);
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return rows;
}

}  // namespace gpuwhy::bench::internal
