#include "trace/sizes/instructions.hpp"

#include "base/text.hpp"
#include "trace/sizes/kernel_arguments.hpp"

namespace gpuwhy {
namespace {

// The counts are ncu's, for PyTorch 2.11 on Hopper, and the lower of those for FP32 and BF16.

struct RowKernel {
  std::string_view name;
  double for_thread = 0;  ///< Its part in the reductions.
  double for_element = 0;
  double more_for_rest = 0;  ///< For each element that is left over from loads of 16 bytes.
};

constexpr auto kRowKernels = std::to_array<RowKernel>({
    {"softmax_warp_forward<", 100, 33},
    {"cunn_SoftMaxForwardReg<", 70, 58},
    {"cunn_SoftMaxForward<", 220, 36, 20},
    {"vectorized_layer_norm_kernel<", 230, 26},
});

/// The kernel for tensors that are not laid out alike. Each axis costs it a division, and then a
/// product for each tensor.
double of_strided_kernel(const Shape& shape, const HostEvent& demand) {
  const std::vector<std::string_view> arguments = arguments_of(shape.name, "elementwise_kernel");
  if (arguments.size() < 2 || demand.axes == 0) return 0;
  const double elements = volume(shape.grid) * volume(shape.block) * parse_number(arguments[1]);
  return elements * (8 + 7 * demand.tensors + demand.axes * (6 + 2.5 * demand.tensors));
}

double of_row_kernel(const RowKernel& kernel, const Shape& shape, const HostEvent& demand) {
  const double width = narrowest_bytes(arguments_of(shape.name, kernel.name));
  const double elements = static_cast<double>(demand.bytes) / (2 * width);  // In, and out.
  const double threads = volume(shape.grid) * volume(shape.block);
  const double each = elements / threads;
  return threads * (kernel.for_thread + kernel.for_element * each +
                    kernel.more_for_rest * std::fmod(each, 16 / width));
}

double by_name(const Shape& shape, const HostEvent& demand) {
  if (contains(shape.name, "at::native::elementwise_kernel<"))
    return of_strided_kernel(shape, demand);
  for (const RowKernel& kernel : kRowKernels) {
    if (contains(shape.name, kernel.name)) return of_row_kernel(kernel, shape, demand);
  }
  return 0;
}

}  // namespace

double least_instructions(const Shape& shape, const HostEvent& demand) {
  const double count = by_name(shape, demand);
  return is_between(count, 0, 1e20) ? count : 0;
}

}  // namespace gpuwhy
