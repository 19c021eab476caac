#pragma once

// Reads JSON that users may have edited: a value that is absent or of the wrong kind is missing.

#include <nlohmann/json.hpp>

#include "model/error.hpp"
#include "model/io.hpp"
#include "model/readings.hpp"
#include "model/text.hpp"

namespace gpuwhy::json_fields {

using Json = nlohmann::json;

/// Discarded if it is not valid. Throws `too_long` for more than `most_bytes`.
inline Json parse(Input& input, std::size_t most_bytes, const char* too_long) {
  std::string content;
  for (std::string_view part; !(part = input.peek(1)).empty(); input.skip(part.size())) {
    if (content.append(part).size() > most_bytes) throw InputError(too_long);
  }
  const auto shallow = [](int depth, Json::parse_event_t, Json&) { return depth < 32; };
  return Json::parse(content, shallow, false);
}

inline const Json& member(const Json& object, const char* key) {
  static const Json missing;
  const auto found = object.find(key);
  return found == object.end() ? missing : *found;
}

/// NVBench writes null for an empty list.
inline const Json& list(const Json& object, const char* key) {
  const Json& found = member(object, key);
  if (found.is_array() || found.is_null()) return found;
  throw InputError(std::string("has a '") + key + "' that is no list. Measure again.");
}

/// NVBench keeps numbers in strings.
inline double number(const Json& value) {
  const double found = value.is_number()   ? value.get<double>()
                       : value.is_string() ? parse_number(value.get<std::string>())
                                           : kMissing;
  return std::abs(found) < 1e30 ? found : kMissing;
}
inline double number(const Json& object, const char* key) { return number(member(object, key)); }

template <class Whole = int>
Whole whole(double value) {
  return value >= 0 && value < static_cast<double>(std::numeric_limits<Whole>::max())
             ? static_cast<Whole>(value)
             : 0;
}

inline std::string text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : "";
}
inline std::string text(const Json& object, const char* key) { return text(member(object, key)); }

inline std::vector<std::string> texts(const Json& object, const char* key) {
  std::vector<std::string> found;
  for (const Json& item : list(object, key)) found.push_back(text(item));
  return found;
}

}  // namespace gpuwhy::json_fields
