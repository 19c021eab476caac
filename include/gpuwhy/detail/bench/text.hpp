#pragma once

// Numbers to and from text, whatever locale the user's program has set.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <gpuwhy/detail/utf8.hpp>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy::bench::internal {

inline std::string formatted(double value, int precision, std::ios::fmtflags style) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.setf(style, std::ios::floatfield);
  text.precision(precision);
  text << value;
  return text.str();
}

inline std::string fixed(double value, int decimals) {
  return formatted(value, decimals, std::ios::fixed);
}

/// At most `count` significant digits; 15 leave a typed number as it was.
inline std::string digits(double value, int count = 15) {
  return formatted(value, count, std::ios::dec);
}

inline std::optional<double> to_double(std::string_view text) {
  std::istringstream input{std::string(text)};
  input.imbue(std::locale::classic());
  double value = 0;
  return input >> value && input.eof() && std::isfinite(value) ? std::optional(value)
                                                               : std::nullopt;
}

inline std::optional<std::int64_t> to_integer(const std::string& text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  return result.ec == std::errc{} && result.ptr == end ? std::optional(value) : std::nullopt;
}

/// "5.12", "51.2", "512", "5120"; with `least` of 4, one more digit.
inline std::string figure(double value, int least = 3) {
  const double size = std::abs(value);
  return fixed(value, std::max(least - (size < 10 ? 1 : size < 100 ? 2 : size < 1000 ? 3 : 4), 0));
}

inline std::string time_text(double seconds) {
  if (std::isnan(seconds)) return "";
  if (std::abs(seconds) < 1e-5) return figure(seconds * 1e6) + " µs";
  if (std::abs(seconds) < 1e-3) return figure(seconds * 1e6, 4) + " µs";
  return std::abs(seconds) < 1 ? figure(seconds * 1e3, 4) + " ms" : figure(seconds, 4) + " s";
}

/// "24.4 MB", "66.9 T", "1.20 mJ".
inline std::string with_prefix(double value, std::string_view unit = "") {
  constexpr std::array<std::string_view, 8> kPrefixes = {"µ", "m", "", "k", "M", "G", "T", "P"};
  if (!std::isfinite(value)) return "";
  const double thousands = value == 0 ? 0 : std::floor(std::log10(std::abs(value)) / 3);
  const double kept = std::fmin(std::fmax(thousands, -2), 5);
  const std::string ending =
      std::string(kPrefixes[static_cast<std::size_t>(kept + 2)]).append(unit);
  return figure(value / std::pow(1000, kept)) + (ending.empty() ? "" : " ") + ending;
}

inline std::string bandwidth_text(double bytes_s) {
  return std::isfinite(bytes_s) ? figure(bytes_s / 1e9) + " GB/s" : "";
}

inline std::string percent_text(double share, int decimals = 0) {
  return std::isfinite(share) ? fixed(100 * share, decimals) + "%" : "";
}

/// Valid UTF-8 without control characters.
inline std::string printable(std::string_view text) {
  return detail::replace_where(text, detail::steers_terminal);
}

inline std::string in_quotes(std::string_view text) { return "'" + printable(text) + "'"; }

inline std::string trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(" \t") + 1 - first));
}

inline std::vector<std::string> parts_of(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(trimmed(text.substr(0, end)));
  }
  return parts;
}

inline std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i)
    text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

/// The same, of those that are not empty.
inline std::string listed(std::vector<std::string> parts, std::string_view separator) {
  parts.erase(std::remove(parts.begin(), parts.end(), ""), parts.end());
  return joined(parts, separator);
}

}  // namespace gpuwhy::bench::internal
