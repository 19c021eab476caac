#include "import/columns.hpp"

#include <algorithm>
#include <charconv>

#include "model/text.hpp"

namespace gpuwhy {
namespace {

bool is_missing(std::string_view cell) {
  return cell.empty() || (cell.front() == '[' && cell.back() == ']') || cell == "-" ||
         cell == "N/A" || cell == "ERR!" || cell == "Not Supported";
}

/// The number in "121.96 W" or "100"; `kMissing` for anything else.
double quantity(std::string_view cell) {
  double value = 0;
  double scale = 1;
  std::size_t at = 0;
  for (; at < cell.size() && is_digit(cell[at]); ++at) value = value * 10 + (cell[at] - '0');
  if (at == 0) return parse_number(cell);
  if (at < cell.size() && cell[at] == '.') {
    for (++at; at < cell.size() && is_digit(cell[at]); ++at, scale *= 10) {
      value = value * 10 + (cell[at] - '0');
    }
  }
  if (std::ranges::any_of(cell.substr(at), is_digit)) return parse_number(cell);
  return value / scale;
}

void add_reasons(Readings& readings, unsigned bits) {
  float& mask = readings[Channel::kClockReasons];
  mask = static_cast<float>(static_cast<unsigned>(or_else(mask, 0)) | (bits & 0xffffffU));
}

bool read_reason_mask(std::string_view cell, Readings& readings) {
  const bool hexadecimal = cell.starts_with("0x");
  const char* end = cell.data() + cell.size();
  std::uint64_t bits = 0;
  const auto result =
      std::from_chars(cell.data() + (hexadecimal ? 2 : 0), end, bits, hexadecimal ? 16 : 10);
  add_reasons(readings, static_cast<unsigned>(bits));
  return result.ec == std::errc{} && result.ptr == end;
}

bool read_number(const LogColumn& column, std::string_view cell, Row& row) {
  const double value = quantity(cell);
  Readings& readings = row.sample.readings;
  if (column.role == Role::kReading ||
      (column.role == Role::kFallbackReading && !known(readings[column.channel]))) {
    readings.set(column.channel, value);
  } else if (column.role == Role::kReasonShare) {
    add_reasons(readings, value >= 25 ? column.reason : 0);
  } else if (column.role == Role::kMaxSmClock && value > 0) {
    row.max_sm_clock_mhz = value;
  } else if (column.role == Role::kMemoryTotal && value > 0) {
    row.memory_total_mib = value;
  }
  return known(value);
}

bool read_value(const LogColumn& column, std::string_view cell, Row& row) {
  switch (column.role) {
    case Role::kIndex:
      row.index = cell;
      return std::ranges::all_of(cell, is_digit);
    case Role::kName:
      row.name = cell;
      return true;
    case Role::kUuid:
      row.uuid = cell;
      return true;
    case Role::kBusId:
      row.bus_id = cell;
      return true;
    case Role::kReasonMask:
      return read_reason_mask(cell, row.sample.readings);
    case Role::kReasonFlag:
      add_reasons(row.sample.readings, cell == "Active" || cell == "1" ? column.reason : 0);
      return cell == "Active" || cell == "1" || cell == "Not Active" || cell == "0";
    default:
      return read_number(column, cell, row);
  }
}

bool is_memory_size(const LogColumn& column) {
  return column.role == Role::kMemoryTotal ||
         (column.role == Role::kReading && column.channel == Channel::kMemoryUsed);
}

}  // namespace

LogColumn find_column(std::span<const LogColumn> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &LogColumn::name);
  return found == table.end() ? LogColumn{} : *found;
}

bool read_row(std::span<const LogColumn> columns, std::span<const std::string_view> cells,
              LogClock& clock, Row& row) {
  if (cells.size() != columns.size()) return false;
  row = {};
  std::string_view date;
  bool memory_size_missing = false;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const LogColumn& column = columns[i];
    const std::string_view cell = cells[i];
    if (column.role == Role::kIgnored) continue;
    if (column.role == Role::kDate) {
      date = cell;
    } else if (column.role == Role::kStamp || column.role == Role::kTime) {
      row.sample.unix_s = column.role == Role::kStamp ? clock.read_stamp(cell)
                          : date.empty()              ? clock.read_time_of_day(cell)
                                                      : clock.read(date, cell);
      if (!known(row.sample.unix_s)) return false;
    } else if (is_missing(cell)) {
      memory_size_missing |= is_memory_size(column);
    } else if (!read_value(column, cell, row)) {
      return false;
    }
  }
  // GPUs that share the host's memory have no memory sizes, and report a false 0.
  float& memory_utilization = row.sample.readings[Channel::kMemoryUtilization];
  if (memory_size_missing && memory_utilization == 0) memory_utilization = kMissing;
  return true;
}

}  // namespace gpuwhy
