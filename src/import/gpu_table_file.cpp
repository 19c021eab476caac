#include "import/gpu_table_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "import/csv_cells.hpp"
#include "import/decoding.hpp"
#include "import/line_reader.hpp"
#include "model/text.hpp"

namespace gpuwhy {
namespace {

void add_rows(Input& input, GpuTable& table) {
  LineReader lines(input);
  std::string header;
  std::vector<std::string_view> titles;
  char separator = ',';
  while (const auto line = lines.next()) {
    if (trim(*line).starts_with('#') || line->starts_with("sep=")) continue;
    if (titles.empty()) {
      header = *line;
      separator = std::ranges::max(kCsvSeparators, {},
                                   [&](char c) { return std::ranges::count(header, c); });
      titles = split_csv(header, separator);
      if (std::ranges::none_of(titles,
                               [](std::string_view title) { return same_letters(title, "name"); }))
        throw InputError(
            "has no column called 'name'. Start it with a line such as: name,like,sms,boost_mhz");
      continue;
    }
    const std::vector<std::string_view> cells = split_csv(*line, separator);
    try {
      if (!std::ranges::all_of(cells, &std::string_view::empty)) table.add(titles, cells);
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {} {}", lines.number(), error.what()));
    }
  }
}

}  // namespace

void add_gpu_table_file(const std::string& path, GpuTable& table) {
  try {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw InputError("cannot be opened: " + system_error_text());
    Input input(file.get());
    std::optional<Input> narrow;
    if (is_utf16(head_of(input))) narrow.emplace(utf16_as_utf8(input));
    add_rows(narrow ? *narrow : input, table);
  } catch (const InputError& error) {
    throw UsageError(fmt::format("The GPU table {} {}", path, error.what()));
  }
}

}  // namespace gpuwhy
