#pragma once

#include <gpuwhy/detail/bench/json.hpp>
#include <map>

namespace gpuwhy::bench::internal {

/// A spreadsheet would run text that begins like a formula.
inline std::string csv_text(std::string_view given) {
  std::string text = printable(given);
  if (trimmed(text).find_first_of("=+-@") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

using CsvCells = std::vector<std::pair<std::string, std::string>>;

inline std::string csv_number(double value) {
  return std::isfinite(value) ? digits(value, 12) : "";
}

inline CsvCells fixed_cells(const Table& table, const Row& row, const Device& device) {
  const Timing& timing = row.timing;
  CsvCells cells = {{"benchmark", csv_text(table.name)},
                    {"device", std::to_string(row.device)},
                    {"device_name", csv_text(device.name)},
                    {"status", std::string(kStatusNames[static_cast<std::size_t>(row.status)])}};
  const auto add = [&](const char* title, double value) {
    cells.emplace_back(title, csv_number(value));
  };
  add("samples", static_cast<double>(timing.kernel_s.samples));
  for (const auto& [title, time] : kTimes) add(title, (timing.*time).median * 1e6);
  add("kernel_low_us", timing.kernel_s.low * 1e6);
  add("kernel_high_us", timing.kernel_s.high * 1e6);
  add("drained_us", timing.drained_s().median * 1e6);
  add("left_in_l2_bytes", std::round(timing.left_bytes.median));
  add("read_bytes", row.read_bytes);
  add("written_bytes", row.written_bytes);
  add("drained_gb_s", row.bytes_s(timing.drained_s()) / 1e9);
  add("sustained_gb_s", row.bytes_s(timing.sustained_s) / 1e9);
  add("without_write_back_gb_s", row.bytes_s(timing.kernel_s) / 1e9);
  add("dram_peak_gb_s", device.dram_peak_bytes_s / 1e9);
  add("elements_per_s", row.elements_s());
  add("sm_clock_mhz", timing.sm_clock_mhz);
  add("energy_j", row.why ? row.why->energy_j : kNotMeasured);
  add("energy_error_j", row.why ? row.why->energy_error_j : kNotMeasured);
  cells.emplace_back("limiter", row.why ? name(row.why->verdict.limiter()) : "");
  cells.emplace_back("throttle", joined(throttle_names(timing.clock_reasons), " "));
  cells.emplace_back("notes",
                     csv_text(listed({row.reason, joined(row_warnings(row, device), " ")}, " ")));
  return cells;
}

/// Axes and counters follow the fixed columns, as "axis:NAME" and "counter:NAME".
inline std::string results_csv(const Results& results) {
  std::vector<std::string> titles;
  std::vector<std::map<std::string, std::string>> lines;
  for (const Table& table : results.tables) {
    for (const Row& row : table.rows) {
      CsvCells cells = fixed_cells(table, row, results.device(row.device));
      for (std::size_t i = 0; i < table.axes.size(); ++i) {
        cells.emplace_back(csv_text("axis:" + table.axes[i].name), is_numeric(table.axes[i].kind)
                                                                       ? row.values[i]
                                                                       : csv_text(row.values[i]));
      }
      for (const Counter& counter : row.counters)
        cells.emplace_back(csv_text("counter:" + counter.name), csv_number(row.shown(counter)));
      for (const auto& cell : cells) {
        if (std::count(titles.begin(), titles.end(), cell.first) == 0) titles.push_back(cell.first);
      }
      lines.emplace_back(cells.begin(), cells.end());
    }
  }
  std::string text = joined(titles, ",") + "\n";
  for (auto& line : lines) {
    for (const std::string& title : titles)
      text.append(line[title]).push_back(&title == &titles.back() ? '\n' : ',');
  }
  return text;
}

}  // namespace gpuwhy::bench::internal
