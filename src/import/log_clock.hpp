#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/readings.hpp"

namespace gpuwhy {

/// Reads a log's stamps, which have no zone, as seconds that count real time in `TZ`.
class LogClock {
 public:
  LogClock();

  /// Unix time of "2026/12/25 09:40:10.680"; `kMissing` if unreadable.
  double read_stamp(std::string_view stamp);

  /// Unix time of a date ("2026/12/25", "2026-12-25" or "20261225") and a time of day.
  double read(std::string_view date, std::string_view time);

  /// Seconds since the first day's midnight, for a log with times of day alone.
  double read_time_of_day(std::string_view time);

 private:
  double to_unix_s(double local_s);

  std::string date_;  // The latest one read, and its day number.
  std::optional<std::int64_t> day_;
  std::int64_t minute_ = INT64_MIN;  // The latest local minute, and its possible zone offsets.
  double first_offset_s_ = 0;
  double second_offset_s_ = 0;
  double previous_s_ = kMissing;
};

}  // namespace gpuwhy
