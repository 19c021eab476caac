#pragma once

// The KEY=VALUE settings in STANDIN_GPU.

#include <cstdlib>
#include <string>

namespace standin {

inline std::string text_setting(const std::string& key) {
  const char* given = std::getenv("STANDIN_GPU");
  const std::string all = std::string(" ") + (given != nullptr ? given : "");
  const std::size_t at = all.find(" " + key + "=");
  if (at == all.npos) return "";
  const std::string rest = all.substr(at + key.size() + 2);
  return rest.substr(0, rest.find(' '));
}

inline double setting(const std::string& key, double otherwise) {
  const std::string text = text_setting(key);
  return text.empty() ? otherwise : std::stod(text);
}

}  // namespace standin
