#pragma once

#include <string_view>

namespace gpuwhy {

/// The width of a tensor's type as PyTorch or CUDA names it: "Half", "c10::Half" or "__half".
/// Missing for what is no such type.
double element_bytes(std::string_view type);

}  // namespace gpuwhy
