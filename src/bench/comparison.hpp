#pragma once

#include <array>
#include <gpuwhy/detail/bench/statistics.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy::bench {

using internal::Change;
using internal::Margin;

enum class ComparedTime : unsigned char { kKernel, kDrained, kSustained, kHot };
inline constexpr std::array<std::string_view, 4> kComparedTimeNames = {"kernel", "drained",
                                                                       "sustained", "hot"};

std::string_view name(Change change);

/// What two runs of one binary differed by on an H100, at most.
Margin usual_margin(ComparedTime time);

/// A row that both files measured.
struct RowPair {
  std::string benchmark;
  std::string settings;  ///< With the GPU, if there are several.
  Estimate a_s, b_s;
  Change change = Change::kUnclear;
  double energy_change_pct = kNotMeasured;
  std::string note;

  double change_pct() const { return 100 * (b_s.median / a_s.median - 1); }
  double doubt_pct() const {
    return 100 * std::hypot(a_s.half_width(), b_s.half_width()) / a_s.median;
  }
  std::string label() const { return settings.empty() ? benchmark : benchmark + " " + settings; }
};

struct ResultComparison {
  ComparedTime time = ComparedTime::kKernel;
  Margin margin;
  std::vector<RowPair> rows;
  std::vector<std::string> lost_rows;  ///< Measured in A; failed in B, or never reached.
  std::vector<std::string> warnings;
  std::vector<std::string> failures;

  std::size_t count(Change change) const;
  std::string summary() const;

  /// Add to `failures` each row that grew by more than `most_pct`, and what kept one unchecked.
  void limit_time(double most_pct);
  void limit_energy(double most_pct);
};

/// GPUs are paired in order. Throws `Error` if no row is in both.
ResultComparison compare_results(const Results& a, const Results& b, ComparedTime time,
                                 const Margin& margin);

}  // namespace gpuwhy::bench
