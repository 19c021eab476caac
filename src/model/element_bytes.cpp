#include "model/element_bytes.hpp"

#include "base/text.hpp"
#include "model/readings.hpp"

namespace gpuwhy {

double element_bytes(std::string_view type) {
  for (const std::string_view prefix : {"c10::", "__nv_", "__"}) {
    if (type.starts_with(prefix)) type.remove_prefix(prefix.size());
  }
  const std::string name = lowercase(type);
  if (name == "double" || name == "long" || name == "long int") return 8;
  if (name == "float" || name == "int") return 4;
  if (name == "half" || name == "bfloat16" || name == "short" || name == "short int") return 2;
  const bool is_8_bit_float = name.starts_with("float8") || name.starts_with("fp8");
  return name == "byte" || name == "bool" || name.ends_with("char") || is_8_bit_float ? 1
                                                                                      : kMissing;
}

}  // namespace gpuwhy
