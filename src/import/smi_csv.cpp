// nvidia-smi --query-gpu=... --format=csv

#include <algorithm>
#include <array>

#include "import/line_reader.hpp"
#include "import/log_builder.hpp"
#include "import/sweeps.hpp"
#include "model/text.hpp"

namespace gpuwhy {
namespace {

using enum Role;

// nvidia-smi prints canonical names, but headers that people write themselves use the aliases.
constexpr auto kColumns = std::to_array<LogColumn>({
    {"timestamp", kStamp},
    {"index", kIndex},
    {"name", kName},
    {"gpu_name", kName},
    {"uuid", kUuid},
    {"gpu_uuid", kUuid},
    {"pci.bus_id", kBusId},
    {"gpu_bus_id", kBusId},
    {"utilization.gpu", kReading, Channel::kUtilization},
    {"utilization.memory", kReading, Channel::kMemoryUtilization},
    {"memory.used", kReading, Channel::kMemoryUsed},
    {"memory.total", kMemoryTotal},
    {"power.draw", kReading, Channel::kPower},
    {"power.draw.average", kFallbackReading, Channel::kPower},
    {"gpu.power.draw.average", kFallbackReading, Channel::kPower},
    {"power.draw.instant", kReading, Channel::kPowerInstant},
    {"gpu.power.draw.instant", kReading, Channel::kPowerInstant},
    {"enforced.power.limit", kReading, Channel::kPowerLimit},
    {"gpu.power.current_limit", kReading, Channel::kPowerLimit},
    {"power.limit", kFallbackReading, Channel::kPowerLimit},
    {"gpu.power.requested_limit", kFallbackReading, Channel::kPowerLimit},
    {"clocks.current.sm", kReading, Channel::kSmClock},
    {"clocks.sm", kReading, Channel::kSmClock},
    {"clocks.current.graphics", kFallbackReading, Channel::kSmClock},
    {"clocks.gr", kFallbackReading, Channel::kSmClock},
    {"clocks.current.memory", kReading, Channel::kMemoryClock},
    {"clocks.mem", kReading, Channel::kMemoryClock},
    {"clocks.max.sm", kMaxSmClock},
    {"clocks.max.graphics", kMaxSmClock},
    {"clocks.max.gr", kMaxSmClock},
    {"temperature.gpu", kReading, Channel::kTemperature},
    {"clocks_event_reasons.active", kReasonMask},
    {"clocks_event_reasons.sw_power_cap", kReasonFlag, {}, clock_reason::kPowerCap},
    {"clocks_event_reasons.hw_slowdown", kReasonFlag, {}, clock_reason::kHardwareSlowdown},
    {"clocks_event_reasons.sw_thermal_slowdown", kReasonFlag, {}, clock_reason::kSoftwareThermal},
    {"clocks_event_reasons.hw_thermal_slowdown", kReasonFlag, {}, clock_reason::kHardwareThermal},
    {"clocks_event_reasons.hw_power_brake_slowdown", kReasonFlag, {}, clock_reason::kPowerBrake},
});

LogColumn column_called(std::string_view title) {
  std::string name = lowercase(trim(title.substr(0, title.find('['))));
  constexpr std::string_view kBeforeDriver535 = "clocks_throttle_reasons";
  if (name.starts_with(kBeforeDriver535)) {
    name.replace(0, kBeforeDriver535.size(), "clocks_event_reasons");
  }
  return find_column(kColumns, name);
}

/// The columns that a header line names; empty for any other line.
std::vector<LogColumn> read_header(std::string_view line) {
  std::vector<LogColumn> columns;
  for (const std::string_view title : split(line, ',')) columns.push_back(column_called(title));
  const auto is_reading = [](const LogColumn& column) { return column.role >= kReading; };
  if (std::ranges::none_of(columns, is_reading)) columns.clear();
  return columns;
}

std::string_view unit_of(std::string_view cell) {
  return cell.substr(cell.find_last_of("0123456789") + 1);
}

enum class Line { kRow, kHeader, kUnreadable, kOther };

class CsvLines {
 public:
  explicit CsvLines(Input& input) : lines_(input) {}

  std::optional<Line> next() {
    const auto line = lines_.next();
    if (!line) return std::nullopt;
    split_cells(*line);
    if (read_row(columns_, cells_, clock_, row_) && !cut() && has_content(*line)) {
      last_cell_ = cells_.back();
      return Line::kRow;
    }
    if (auto header = read_header(*line); !header.empty()) {
      columns_ = std::move(header);
      return Line::kHeader;
    }
    const bool title = cells_.size() == 1 && !is_digit(line->front()) && !lines_.unterminated();
    return columns_.empty() || title || !has_content(*line) ? Line::kOther : Line::kUnreadable;
  }

  Row& row() { return row_; }

 private:
  static bool has_content(std::string_view line) {
    return line.find_first_not_of(", ") != std::string_view::npos;
  }

  void split_cells(std::string_view line) {
    cells_.clear();
    std::size_t start = 0;
    for (std::size_t at = 0; at < line.size(); ++at) {
      if (line[at] != ',') continue;
      cells_.push_back(trim(line.substr(start, at - start)));
      start = at + 1;
    }
    cells_.push_back(trim(line.substr(start)));
  }

  /// Whether the file ends inside its last cell, going by the same cell of the row before.
  bool cut() const {
    if (!lines_.unterminated()) return false;
    const std::string_view cell = cells_.back();
    if (cell.empty()) return true;
    if (cell.ends_with(']') || last_cell_.empty() || !is_digit(last_cell_.front())) return false;
    if (last_cell_.starts_with("0x")) return cell.size() < last_cell_.size();
    return unit_of(cell) != unit_of(last_cell_);
  }

  LineReader lines_;
  LogClock clock_;
  std::vector<LogColumn> columns_;
  std::vector<std::string_view> cells_;
  std::string last_cell_;
  Row row_;
};

bool recognises(std::string_view head) {
  Input input(-1, head);
  CsvLines lines(input);
  while (const auto line = lines.next()) {
    if (line == Line::kHeader) return true;
  }
  return false;
}

struct Layout {
  std::vector<double> times_s;
  std::vector<std::size_t> rows_per_header;
};

Layout survey(std::string_view head) {
  Input input(-1, head);
  CsvLines lines(input);
  Layout layout;
  while (const auto line = lines.next()) {
    if (line == Line::kHeader) layout.rows_per_header.push_back(0);
    if (line != Line::kRow) continue;
    layout.times_s.push_back(lines.row().sample.unix_s);
    ++layout.rows_per_header.back();
  }
  return layout;
}

void read(Input& input, const ImportOptions& options, RecordingSink& sink) {
  const Layout layout = survey(input.peek(kHeadBytes).substr(0, kHeadBytes));
  Sweeps sweeps(layout.times_s, layout.rows_per_header);
  const bool dated = !layout.times_s.empty() && known(layout.times_s.front());
  LogBuilder log("nvidia-smi-csv", dated, options, sink);
  CsvLines lines(input);
  while (const auto line = lines.next()) {
    if (line == Line::kHeader) sweeps.on_header();
    if (line == Line::kUnreadable) log.skip_row();
    if (line != Line::kRow) continue;
    Row& row = lines.row();
    log.add(log.device_of(row, sweeps.position(row.sample.unix_s)), row.sample);
  }
  log.finish();
}

}  // namespace

const Importer kSmiCsvImporter = {recognises, read};

}  // namespace gpuwhy
