#pragma once

// Axis values as text, and the syntax of -a and -d, which is NVBench's.

#include <gpuwhy/bench/error.hpp>
#include <gpuwhy/bench/results.hpp>
#include <gpuwhy/detail/bench/text.hpp>

namespace gpuwhy::bench::internal {

inline constexpr std::size_t kMostAxisValues = 100'000;
inline constexpr std::array<std::string_view, 5> kAxisKindNames = {"int64", "pow2", "float64",
                                                                   "string", "type"};

inline std::string_view kind_name(AxisKind kind) {
  return kAxisKindNames[static_cast<std::size_t>(kind)];
}
inline bool is_integral(AxisKind kind) {
  return kind == AxisKind::kInteger || kind == AxisKind::kPowerOfTwo;
}
inline bool is_numeric(AxisKind kind) { return is_integral(kind) || kind == AxisKind::kFloat; }

inline std::string power_of_two(std::int64_t exponent) {
  if (exponent < 0 || exponent > 62) {
    throw UsageError("2^" + std::to_string(exponent) +
                     " is out of range: a power-of-two axis takes exponents from 0 to 62.");
  }
  return std::to_string(std::int64_t{1} << exponent);
}

inline std::string exponent_of(const std::string& value) {
  return fixed(std::log2(to_double(value).value_or(kNotMeasured)), 0);
}

/// "2^20", "0.5", "F32".
inline std::string shown_value(const Axis& axis, const std::string& value) {
  return axis.kind == AxisKind::kPowerOfTwo ? "2^" + exponent_of(value) : value;
}

/// "T=F32 Elements=2^20".
inline std::string settings_text(const std::vector<Axis>& axes, const Row& row) {
  std::vector<std::string> settings;
  settings.reserve(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i)
    settings.push_back(axes[i].name + "=" + shown_value(axes[i], row.values[i]));
  return joined(settings, " ");
}

/// Every combination of values; the last axis changes fastest.
inline std::vector<std::vector<std::string>> combinations(const std::vector<Axis>& axes) {
  std::vector<std::vector<std::string>> all(1);
  for (const Axis& axis : axes) {
    if (all.size() * axis.values.size() > 10 * kMostAxisValues)
      throw UsageError("The axes have over a million combinations. Narrow them with -a.");
    std::vector<std::vector<std::string>> longer;
    for (const auto& start : all) {
      for (const std::string& value : axis.values) longer.emplace_back(start).push_back(value);
    }
    all = std::move(longer);
  }
  return all;
}

inline std::string number_of_kind(const std::string& text, AxisKind kind) {
  if (const auto value = to_integer(text); value && is_integral(kind))
    return std::to_string(*value);
  if (const auto value = to_double(text); value && !is_integral(kind)) return digits(*value);
  throw UsageError(in_quotes(text) +
                   (is_integral(kind) ? " is not a whole number." : " is not a number."));
}

/// From FIRST:LAST or FIRST:LAST:STEP, with the last included.
inline std::vector<std::string> range_values(std::vector<std::string> parts, AxisKind kind) {
  if (parts.size() == 2) parts.emplace_back("1");
  const auto number = [&](std::size_t i) {
    return to_double(number_of_kind(parts[i], kind)).value_or(0);
  };
  const double first = number(0), step = number(2);
  const double steps = std::floor((number(1) - first) / step + 1e-9);
  const bool exact = !is_integral(kind) || std::max(std::abs(first), std::abs(number(1))) < 9e15;
  if (parts.size() != 3 || !(step > 0) || !(steps >= 0) || steps >= kMostAxisValues || !exact)
    throw UsageError(
        "A range is [FIRST:LAST] or [FIRST:LAST:STEP], rising, with at most 100,000 values.");
  std::vector<std::string> values;
  for (int i = 0; i <= steps; ++i)
    values.push_back(is_integral(kind) ? fixed(first + i * step, 0) : digits(first + i * step));
  return values;
}

/// From "5", "[1,2,3]" or "[2:10:2]".
inline std::vector<std::string> parse_values(std::string_view given, AxisKind kind) {
  std::string text = trimmed(given);
  const bool is_list = text.size() >= 2 && text.front() == '[' && text.back() == ']';
  if (is_list) text = text.substr(1, text.size() - 2);
  if (is_list && is_numeric(kind) && text.find(':') != std::string::npos)
    return range_values(parts_of(text, ':'), kind);
  std::vector<std::string> values;
  for (const std::string& part :
       is_list || is_numeric(kind) ? parts_of(text, ',') : std::vector{text}) {
    const std::string value = is_numeric(kind) ? number_of_kind(part, kind) : part;
    if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
  }
  return values;
}

/// The value of -a: NAME=VALUES or NAME[pow2]=EXPONENTS.
struct AxisChoice {
  explicit AxisChoice(std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos)
      throw UsageError("Write NAME=5, 'NAME=[1,2,3]' or 'NAME[pow2]=[16:28:4]'.");
    name = trimmed(text.substr(0, equals));
    values = text.substr(equals + 1);
    const std::size_t flag = name.rfind("[pow2]");
    exponents = flag != std::string::npos;
    name = trimmed(name.substr(0, flag));
  }

  /// `registered` is the same axis as it was compiled in.
  void apply(const Axis& registered, Axis& axis) const {
    if (exponents && !is_integral(axis.kind)) throw UsageError("[pow2] needs an integer axis.");
    if (is_integral(axis.kind)) axis.kind = exponents ? AxisKind::kPowerOfTwo : AxisKind::kInteger;
    axis.values = parse_values(values, axis.kind);
    for (std::string& value : axis.values) {
      if (exponents) value = power_of_two(to_integer(value).value_or(-1));
      if (axis.kind == AxisKind::kType &&
          std::count(registered.values.begin(), registered.values.end(), value) == 0) {
        throw UsageError(in_quotes(value) + " was not compiled in. The types are " +
                         printable(joined(registered.values, ", ")) + ".");
      }
    }
  }

  std::string name;
  std::string values;
  bool exponents = false;
};

}  // namespace gpuwhy::bench::internal
