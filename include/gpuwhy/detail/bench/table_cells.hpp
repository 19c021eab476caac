#pragma once

// The words of a benchmark's table, which the Markdown and the page share.

#include <functional>
#include <gpuwhy/detail/bench/axes.hpp>

namespace gpuwhy::bench::internal {

using Grid = std::vector<std::vector<std::string>>;

inline std::string device_text(const Device& device) {
  const std::string peak = bandwidth_text(device.dram_peak_bytes_s);
  return listed({"GPU " + std::to_string(device.id) + ": " + device.name,
                 std::to_string(device.sm_count) + " SMs",
                 digits(static_cast<double>(device.l2_bytes) / (1 << 20), 4) + " MiB of L2",
                 peak.empty() ? "" : "a DRAM peak of " + peak},
                ", ") +
         ".";
}

inline std::string table_title(const Table& table, const Device& device, const Results& results) {
  return results.devices.size() == 1 ? table.name
                                     : table.name + " on GPU " + std::to_string(device.id);
}

inline std::vector<std::string> run_warnings(const Results& results) {
  std::vector<std::string> warnings = results.warnings;
  if (!results.complete) warnings.emplace_back("The run ended early, so rows are missing.");
  return warnings;
}

/// The row's own warnings, and one if a cold figure is above what DRAM can do.
inline std::vector<std::string> row_warnings(const Row& row, const Device& device) {
  std::vector<std::string> warnings = row.timing.warnings;
  const Timing& timing = row.timing;
  const auto add = [&](const char* text) {  // A row that was read from a file has it already.
    if (std::count(warnings.begin(), warnings.end(), text) == 0) warnings.emplace_back(text);
  };
  if (std::fmax(row.bytes_s(timing.drained_s()), row.bytes_s(timing.sustained_s)) >
      device.dram_peak_bytes_s) {
    add("Above the peak, write-back and all: the work moves fewer bytes than it declares, or its "
        "memory is compressed.");
  } else if (!timing.write_back_s.known() &&
             row.bytes_s(timing.kernel_s) > device.dram_peak_bytes_s) {
    add("Above the peak: the write-back from L2 is not in this time.");
  }
  return warnings;
}

inline std::string write_back_text(const Timing& timing) {
  if (!timing.left_bytes.known()) return "";
  const auto mb = [](double bytes) { return fixed(bytes / 1e6, 1) + " MB"; };
  if (timing.left_bytes.low <= 0)
    return "< " + mb(std::max(timing.left_bytes.high, timing.left_bytes.half_width()));
  return mb(timing.left_bytes.median) + " " + fixed(timing.write_back_s.median * 1e6, 1) + " µs";
}

inline std::string limiter_text(const Explanation& why) {
  std::vector<std::string> names;
  why.verdict.candidates.for_each([&](Limiter limiter) { names.emplace_back(name(limiter)); });
  return (names.size() > 3 ? "unknown" : joined(names, " or ")) + ": " + why.evidence;
}

/// Of all the table's rows, in order of appearance.
inline std::vector<std::string> counter_names(const Table& table) {
  std::vector<std::string> names;
  for (const Row& row : table.rows) {
    for (const Counter& counter : row.counters) {
      if (std::count(names.begin(), names.end(), counter.name) == 0) names.push_back(counter.name);
    }
  }
  return names;
}

inline std::string counter_text(const Row& row, const std::string& name) {
  for (const Counter& counter : row.counters) {
    if (counter.name != name) continue;
    if (!counter.is_rate)
      return digits(counter.value, counter.value == std::floor(counter.value) ? 15 : 4);
    return listed(
        {with_prefix(row.shown(counter)), percent_text(row.shown(counter) / counter.peak)}, " ");
  }
  return "";
}

/// Titles, then the measured rows on this GPU. Columns that none of them fills are left out.
inline Grid table_cells(const Table& table, const Device& device) {
  std::vector<const Row*> rows;
  for (const Row& row : table.rows) {
    if (row.device == device.id && row.status == Status::kDone) rows.push_back(&row);
  }
  Grid grid(rows.size() + 1);
  const auto column = [&](const std::string& title,
                          const std::function<std::string(const Row&)>& cell) {
    if (std::all_of(rows.begin(), rows.end(), [&](const Row* row) { return cell(*row).empty(); }))
      return;
    grid[0].push_back(title);
    for (std::size_t i = 0; i < rows.size(); ++i) grid[i + 1].push_back(cell(*rows[i]));
  };
  const auto cold = [&](const Row& row, const Estimate& time) {
    const double bytes_s = row.bytes_s(time);
    if (std::isnan(bytes_s)) return time_text(time.median);
    return listed({bandwidth_text(bytes_s), percent_text(bytes_s / device.dram_peak_bytes_s)}, " ");
  };
  for (std::size_t i = 0; i < table.axes.size(); ++i)
    column(table.axes[i].name,
           [&](const Row& row) { return shown_value(table.axes[i], row.values[i]); });
  column("Kernel", [](const Row& row) { return time_text(row.timing.kernel_s.median); });
  column("±", [](const Row& row) {
    return percent_text(row.timing.kernel_s.half_width() / row.timing.kernel_s.median, 1);
  });
  column("Write-back", [](const Row& row) { return write_back_text(row.timing); });
  column("Drained", [&](const Row& row) { return cold(row, row.timing.drained_s()); });
  column("Without write-back", [&](const Row& row) {
    return row.timing.write_back_s.known() || std::isnan(row.bytes_s(row.timing.kernel_s))
               ? ""
               : cold(row, row.timing.kernel_s);
  });
  column("Sustained", [&](const Row& row) {
    return listed({time_text(row.timing.sustained_s.median),
                   bandwidth_text(row.bytes_s(row.timing.sustained_s))},
                  " ");
  });
  column("Hot, cached", [](const Row& row) { return time_text(row.timing.hot_s.median); });
  column("Dirty start", [](const Row& row) { return time_text(row.timing.dirty_start_s.median); });
  column("Elem/s", [](const Row& row) {
    return row.read_bytes + row.written_bytes > 0 ? "" : with_prefix(row.elements_s());
  });
  for (const std::string& name : counter_names(table))
    column(name, [&](const Row& row) { return counter_text(row, name); });
  column("MHz", [](const Row& row) {
    return std::isnan(row.timing.sm_clock_mhz) ? "" : fixed(row.timing.sm_clock_mhz, 0);
  });
  column("Energy", [](const Row& row) {
    if (!row.why) return std::string();
    const double share = row.why->energy_error_j / row.why->energy_j;
    return with_prefix(row.why->energy_j, "J") +
           (share >= 0.0005 ? " ±" + percent_text(share, 1) : "");
  });
  column("Limiter", [](const Row& row) { return row.why ? limiter_text(*row.why) : ""; });
  return grid;
}

/// Skips, failures and warnings; rows with the same one share a line.
inline std::vector<std::string> table_notes(const Table& table, const Device& device) {
  std::vector<std::pair<std::string, std::vector<std::string>>> notes;
  for (const Row& row : table.rows) {
    if (row.device != device.id) continue;
    const std::string lead = row.status == Status::kSkipped ? "Skipped: " : "Failed: ";
    for (const std::string& text :
         row.status == Status::kDone ? row_warnings(row, device) : std::vector{lead + row.reason}) {
      auto note = std::find_if(notes.begin(), notes.end(),
                               [&](const auto& other) { return other.first == text; });
      if (note == notes.end()) note = notes.insert(note, {text, {}});
      note->second.push_back(settings_text(table.axes, row));
    }
  }
  std::vector<std::string> lines;
  for (auto& [text, places] : notes) {
    const std::size_t count = places.size();
    if (count > 4) {
      places.resize(3);
      places.push_back("and " + std::to_string(count - 3) + " more");
    }
    lines.push_back(listed({joined(places, "; "), text}, ". "));
  }
  return lines;
}

}  // namespace gpuwhy::bench::internal
