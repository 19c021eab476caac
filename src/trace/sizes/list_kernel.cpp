#include "trace/sizes/list_kernel.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "trace/sizes/kernel_arguments.hpp"

namespace gpuwhy {
namespace {

// In multi_tensor_apply a block takes one chunk, and only a tensor's last chunk can be short.
constexpr double kChunkElements = 65'536;
// The tensors of one launch, by the number of lists. With CUDA 13, PyTorch takes seven times that.
constexpr auto kMostTensors = std::to_array<double>({110, 64, 48, 36, 30, 24});
constexpr double kMoreTensorsInPyTorch = 7;

ListKernel concatenation(std::string_view name) {
  const std::vector<std::string_view> opaque = arguments_of(name, "OpaqueType");
  if (!opaque.empty()) return {2 * parse_number(replaced(opaque.front(), "u", ""))};
  std::vector<std::string_view> arguments = arguments_of(name, "CatArrayBatchedCopy");
  arguments.resize(1);
  return {2 * narrowest_bytes(arguments)};
}

/// How many of the lists are read, and how many written, together.
double passes_of(std::string_view name, const std::vector<std::string_view>& functor,
                 double lists) {
  // These write all but the gradients.
  if (has_any(name, {"AdamFunctor", "FusedAdamMathFunctor", "FusedSgdMathFunctor"}))
    return 2 * lists - 1;
  // These end in the numbers of lists, of those that are read, and of the one that is written.
  const bool writes_one = has_any(name, {"UnaryOp", "BinaryOp", "TernaryOp", "PointwiseOp"});
  return writes_one && functor.size() == 4 ? parse_number(functor[2]) + 1 : lists;
}

ListKernel many_tensors(const Shape& shape) {
  const std::vector<std::string_view> metadata = arguments_of(shape.name, "Metadata");
  const double lists = metadata.empty() ? kMissing : parse_number(metadata.back());
  if (!is_between(lists, 1, kMostTensors.size())) return {};
  const std::vector<std::string_view> functor = arguments_of(shape.name, "Functor");
  const double tensors = kMostTensors[static_cast<std::size_t>(lists) - 1] *
                         (contains(shape.name, "at::native::") ? kMoreTensorsInPyTorch : 1);
  return {passes_of(shape.name, functor, lists) * narrowest_bytes(functor),
          std::fmax(volume(shape.grid) - tensors, 0) * kChunkElements};
}

}  // namespace

std::optional<ListKernel> as_list_kernel(const Shape& shape) {
  if (contains(shape.name, "CatArrayBatchedCopy")) return concatenation(shape.name);
  if (contains(shape.name, "multi_tensor_apply_kernel")) return many_tensors(shape);
  return std::nullopt;
}

}  // namespace gpuwhy
