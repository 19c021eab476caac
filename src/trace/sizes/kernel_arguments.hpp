#pragma once

// What the template arguments in a kernel's name tell.

#include <string_view>
#include <vector>

namespace gpuwhy {

/// The arguments of the first template whose name has `word`, up to any that is a template itself.
std::vector<std::string_view> arguments_of(std::string_view name, std::string_view word);

/// Of the narrowest type among them; missing if none is a type of tensors.
double narrowest_bytes(const std::vector<std::string_view>& arguments);

}  // namespace gpuwhy
