#pragma once

#include <functional>
#include <gpuwhy/detail/bench/axes.hpp>
#include <gpuwhy/detail/bench/table_cells.hpp>

namespace gpuwhy::bench::internal {

inline std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (std::string_view("\\|`*[").find(c) != std::string_view::npos) escaped += '\\';
    const bool opens_tag = !escaped.empty() && escaped.back() == '<' && c != ' ';
    if (opens_tag) escaped.insert(escaped.size() - 1, "\\");
    escaped += c;
  }
  return escaped;
}

inline std::size_t character_count(std::string_view text) {
  return static_cast<std::size_t>(
      std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; }));
}

/// The first row holds the titles.
inline std::string markdown_grid(Grid grid) {
  std::vector<std::size_t> widths(grid.front().size(), 2);
  for (auto& row : grid) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = markdown_text(row[i]);
      widths[i] = std::max(widths[i], character_count(row[i]));
    }
  }
  std::string text;
  for (const auto& row : grid) {
    for (std::size_t i = 0; i < row.size(); ++i)
      text += "| " + std::string(widths[i] - character_count(row[i]), ' ') + row[i] + " ";
    text += "|\n";
    if (&row != &grid.front()) continue;
    for (const std::size_t width : widths) text += "|" + std::string(width + 1, '-') + ":";
    text += "|\n";
  }
  return text;
}

inline std::string markdown_table(const Table& table, const Results& results) {
  std::string text;
  for (const Device& device : results.devices) {
    const Grid grid = table_cells(table, device);
    const std::vector<std::string> notes = table_notes(table, device);
    if (grid.size() == 1 && notes.empty()) continue;
    text += "## " + markdown_text(table_title(table, device, results)) + "\n\n";
    if (grid.size() > 1) text += markdown_grid(grid) + "\n";
    for (const std::string& note : notes) text += "- " + markdown_text(note) + "\n";
    if (!notes.empty()) text += "\n";
  }
  return text;
}

inline std::string markdown_ending(const Results& results) {
  std::string text;
  for (const Device& device : results.devices) text += markdown_text(device_text(device)) + "\n";
  for (const std::string& warning : run_warnings(results))
    text += "\nWarning: " + markdown_text(warning) + "\n";
  return text;
}

inline std::string markdown(const Results& results) {
  std::string text;
  for (const Table& table : results.tables) text += markdown_table(table, results);
  return text + markdown_ending(results);
}

}  // namespace gpuwhy::bench::internal
