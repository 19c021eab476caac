#include "import/traces/torch/operator_demand.hpp"

#include "base/text.hpp"
#include "import/traces/torch/operator_inputs.hpp"
#include "import/traces/torch/operator_traffic.hpp"

namespace gpuwhy {
namespace {

/// Of the inputs `left` and `left + 1`, which may be batches. A later tensor is small, or is
/// `out=`.
OperatorDemand matrix_product(const OperatorInputs& inputs, std::size_t left) {
  const double outputs = inputs.elements(left) / inputs.size(left, 1) * inputs.size(left + 1, 1);
  return {2 * outputs * inputs.size(left, 1),
          inputs.bytes_of_first(left + 2) + outputs * inputs.width(left)};
}

/// A filter that is smaller than its stride steps over some of the image, which is the input
/// before.
double skipped_bytes(const OperatorInputs& inputs, std::size_t filter, std::size_t strides) {
  const Sizes sizes = inputs.sizes(filter);
  double share = 1;
  for (std::size_t axis = 2; axis < sizes.size(); ++axis)
    share *= std::fmin(sizes[axis] / inputs.setting(strides, axis - 2), 1);
  return (1 - share) * inputs.bytes(filter - 1);
}

OperatorDemand convolution(const OperatorInputs& inputs) {
  const Sizes image = inputs.sizes(0);
  const Sizes filter = inputs.sizes(1);
  if (image.size() < 3 || image.size() != filter.size()) return {};
  if (inputs.value(6) == "True")  // It is transposed, and its output is at least as large.
    return {2 * product_of(image) * product_of(filter, 1), inputs.all_bytes() + inputs.bytes(0)};
  double outputs = image[0] * filter[0];
  for (std::size_t axis = 2; axis < image.size(); ++axis) {
    const auto setting = [&](std::size_t input) { return inputs.setting(input, axis - 2); };
    const double reach = setting(5) * (filter[axis] - 1) + 1;
    outputs *= std::floor((image[axis] + 2 * setting(4) - reach) / setting(3)) + 1;
  }
  return {2 * outputs * product_of(filter, 1),
          inputs.all_bytes() - skipped_bytes(inputs, 1, 3) + outputs * inputs.width(0)};
}

/// The gradients of the image and of the filter each cost what the forward pass did.
OperatorDemand convolution_backward(const OperatorInputs& inputs) {
  const std::vector<std::string_view> wanted = split(inputs.value(10), ',');
  if (wanted.size() < 2) return {};
  const double passes =
      (contains(wanted[0], "True") ? 1 : 0) + (contains(wanted[1], "True") ? 1 : 0);
  const bool is_transposed = inputs.value(7) == "True";
  const double places = inputs.elements(is_transposed ? 1 : 0);
  const double bytes = inputs.all_bytes() - (is_transposed ? 0 : skipped_bytes(inputs, 2, 4));
  return {passes * 2 * places * product_of(inputs.sizes(2), 1), passes * bytes};
}

/// The backward pass works the scores out again, and then has four products for the gradients.
OperatorDemand attention(const OperatorInputs& inputs, std::string_view name) {
  const bool is_backward = name.ends_with("_backward");
  const std::size_t query = is_backward ? 1 : 0;
  const double key_width = inputs.size(query, 1);
  const double value_width = inputs.size(query + 2, 1);
  const double scores = inputs.elements(query) / key_width * inputs.size(query + 1, 2);
  const double widths = is_backward ? 3 * key_width + 2 * value_width : key_width + value_width;
  std::size_t causal_flag = contains(name, "flash") ? 4 : 6;
  if (is_backward) causal_flag = contains(name, "cudnn") ? 14 : 11;
  return {2 * scores * widths, inputs.all_bytes() + inputs.bytes(query),
          inputs.value(causal_flag) == "True"};
}

OperatorDemand demand_by_name(const TorchFields& fields) {
  const std::string_view name = fields.name;
  if (name == "aten::mm" || name == "aten::bmm" || name == "aten::_scaled_mm" ||
      name == "aten::_int_mm")
    return matrix_product(OperatorInputs(fields), 0);
  if (name == "aten::addmm" || name == "aten::addmm_" || name == "aten::baddbmm" ||
      name == "aten::_addmm_activation")
    return matrix_product(OperatorInputs(fields), 1);
  if (name == "aten::convolution") return convolution(OperatorInputs(fields));
  if (name == "aten::convolution_backward") return convolution_backward(OperatorInputs(fields));
  if (name.starts_with("aten::_scaled_dot_product_") && !name.ends_with("_math"))
    return attention(OperatorInputs(fields), name);
  return traffic_of(fields);
}

}  // namespace

OperatorDemand demand_of(const TorchFields& fields) {
  if (fields.input_sizes.empty()) return {};
  const OperatorDemand demand = demand_by_name(fields);
  return is_between(demand.flops, 0, 1e20) && is_between(demand.bytes, 0, 1e15) ? demand
                                                                                : OperatorDemand{};
}

}  // namespace gpuwhy
