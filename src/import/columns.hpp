#pragma once

// What a log's columns mean, and how their cells fill a row.

#include <span>
#include <string_view>

#include "import/log_clock.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

enum class Role : std::uint8_t {
  kIgnored,
  kStamp,
  kDate,
  kTime,
  kIndex,
  kName,
  kUuid,
  kBusId,
  kReading,
  kFallbackReading,  ///< Counts only where the channel's own column is absent or missing.
  kReasonMask,
  kReasonFlag,   ///< "Active" or "Not Active".
  kReasonShare,  ///< Percent of the time.
  kMaxSmClock,
  kMemoryTotal,
};

struct LogColumn {
  std::string_view name;
  Role role = Role::kIgnored;
  Channel channel = {};
  unsigned reason = 0;
};

/// The entry of `table` called `name`, or an ignored column.
LogColumn find_column(std::span<const LogColumn> table, std::string_view name);

/// One GPU at one time. The text points into the line that it was read from.
struct Row {
  Sample sample;
  std::string_view index, name, uuid, bus_id;
  double max_sm_clock_mhz = kMissing;
  double memory_total_mib = kMissing;
};

/// Fills `row`; false if the cells do not fit the columns, or one is neither a value nor missing.
bool read_row(std::span<const LogColumn> columns, std::span<const std::string_view> cells,
              LogClock& clock, Row& row);

}  // namespace gpuwhy
