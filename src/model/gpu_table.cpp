#include "model/gpu_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "model/text.hpp"

namespace gpuwhy {
namespace {

struct Row {
  std::string_view name, driver_name;
  double sm_count, boost_mhz, dram_gb_s, power_w;
};

std::vector<Row> rows() {
  std::vector<Row> result;
  const auto lines = split(trim(embedded_gpu_table()), '\n');
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const auto cells = split(lines[i], ',');
    result.push_back({cells[0], cells[1], parse_number(cells[2]), parse_number(cells[3]),
                      parse_number(cells[4]), parse_number(cells[5])});
  }
  return result;
}

// Older drivers leave out "NVIDIA ".
std::string canonical(std::string_view name) {
  std::string lower = lowercase(trim(name));
  if (lower.starts_with("nvidia ")) lower.erase(0, 7);
  return lower;
}

bool is_called(const Row& row, const std::string& canonical_name) {
  return canonical(row.name) == canonical_name || canonical(row.driver_name) == canonical_name;
}

}  // namespace

void add_peaks_from_table(Device& device) {
  const std::string wanted = canonical(device.name);
  for (const Row& row : rows()) {
    if (!is_called(row, wanted) || device.is_mig()) continue;
    device.sm_count = or_else(device.sm_count, row.sm_count);
    device.max_sm_clock_mhz = or_else(device.max_sm_clock_mhz, row.boost_mhz);
    device.dram_peak_gb_s = or_else(device.dram_peak_gb_s, row.dram_gb_s);
    device.power_limit_w = or_else(device.power_limit_w, row.power_w);
  }
}

Expected<std::string> resolve_gpu_name(std::string_view name) {
  const std::string wanted = canonical(name);
  std::vector<std::string> variants;
  std::string driver_name(name);
  for (const Row& row : rows()) {
    if (is_called(row, wanted)) return std::string(row.driver_name);
    // Whole words only: an L4 is not an L40S, nor an A10 an A100.
    if ((" " + canonical(row.name) + " ").find(" " + wanted + " ") != std::string::npos) {
      variants.push_back(fmt::format("'{}'", row.name));
      driver_name = row.driver_name;
    }
  }
  if (variants.size() == 1) return driver_name;
  if (variants.empty()) return tl::make_unexpected(fmt::format("'{}' is not in the table", name));
  return tl::make_unexpected(fmt::format("'{}' could be {}", name, join_list(variants, "or")));
}

}  // namespace gpuwhy
