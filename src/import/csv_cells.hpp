#pragma once

#include <string_view>
#include <vector>

namespace gpuwhy {

inline constexpr std::string_view kCsvSeparators = ",;\t|";

/// Stands for two or more blanks, as `column -t` leaves them.
inline constexpr char kWideBlanks = ' ';

/// Splits a line into trimmed cells, without the quotes around them.
void split_csv(std::string_view line, char separator, std::vector<std::string_view>& cells);

std::vector<std::string_view> split_csv(std::string_view line, char separator);

}  // namespace gpuwhy
