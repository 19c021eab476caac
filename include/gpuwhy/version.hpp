#pragma once

#include <string_view>

namespace gpuwhy {

inline constexpr std::string_view kVersion = "0.1.0";

}  // namespace gpuwhy
