#pragma once

#include <string_view>
#include <vector>

namespace gpuwhy {

inline constexpr std::string_view kCsvSeparators = ",;\t|";

/// Splits a line into trimmed cells, without the quotes around them.
void split_csv(std::string_view line, char separator, std::vector<std::string_view>& cells);

std::vector<std::string_view> split_csv(std::string_view line, char separator);

}  // namespace gpuwhy
