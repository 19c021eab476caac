#include "import/traces/torch/operator_axes.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

struct Axis {
  double size = 1;
  Sizes strides;  ///< Of each tensor; 0 where it is repeated along the axis.
};

/// Sizes are lined up from the last. Without strides a tensor is taken to be contiguous.
std::vector<Axis> axes_of(const OperatorInputs& inputs, std::size_t count) {
  std::vector<Axis> axes;
  for (std::size_t input = 0; input < count; ++input) {
    const Sizes sizes = inputs.sizes(input);
    const Sizes strides = inputs.strides(input);
    axes.resize(std::max(axes.size(), sizes.size()), {1, Sizes(count, 0)});
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] <= 1) continue;
      Axis& axis = axes[sizes.size() - 1 - i];
      axis.size = sizes[i];
      axis.strides[input] = i < strides.size() ? strides[i] : product_of(sizes, i + 1);
    }
  }
  std::erase_if(axes, [](const Axis& axis) { return axis.size <= 1; });
  return axes;
}

/// The loop follows the memory of the first tensor that spans all axes.
void put_innermost_first(std::vector<Axis>& axes, std::size_t count) {
  for (std::size_t input = 0; input < count; ++input) {
    const auto stride = [&](const Axis& axis) { return axis.strides[input]; };
    if (!std::ranges::all_of(axes, is_positive, stride)) continue;
    std::ranges::stable_sort(axes, {}, stride);
    return;
  }
}

}  // namespace

std::size_t looped_axes(const OperatorInputs& inputs, std::size_t count) {
  std::vector<Axis> axes = axes_of(inputs, count);
  put_innermost_first(axes, count);
  std::size_t looped = 1;
  for (std::size_t i = 1; i < axes.size(); ++i) {
    const auto follows_on = [&](double inner, double outer) {
      return outer == inner * axes[i - 1].size;
    };
    looped += std::ranges::equal(axes[i - 1].strides, axes[i].strides, follows_on) ? 0 : 1;
  }
  return looped;
}

}  // namespace gpuwhy
