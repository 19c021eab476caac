#include "trace/sizes/kernel_arguments.hpp"

#include "base/text.hpp"
#include "model/element_bytes.hpp"
#include "model/readings.hpp"

namespace gpuwhy {

std::vector<std::string_view> arguments_of(std::string_view name, std::string_view word) {
  const std::size_t open = name.find('<', name.find(word));
  if (open == name.npos) return {};
  name.remove_prefix(open + 1);
  return split(name.substr(0, name.find_first_of("<>")), ',');
}

double narrowest_bytes(const std::vector<std::string_view>& arguments) {
  double bytes = kMissing;
  for (const std::string_view type : arguments) bytes = std::fmin(bytes, element_bytes(type));
  return bytes;
}

}  // namespace gpuwhy
