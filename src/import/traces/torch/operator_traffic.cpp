#include "import/traces/torch/operator_traffic.hpp"

#include <map>

#include "base/text.hpp"
#include "import/traces/torch/operator_axes.hpp"

namespace gpuwhy {
namespace {

/// What an operator writes, beside the inputs that it passes over.
enum class Output : std::uint8_t {
  kSmall,  ///< Or it is one of those inputs.
  kAlike,  ///< An element for each of the inputs', in the widest of their types.
  kFlags,  ///< A byte for each.
  kAlikeAndFlags,
  kBothInputs,
};

struct Pass {
  std::size_t inputs = 0;  ///< How many it passes over. A later one is small, or is `out=`.
  Output output = Output::kSmall;
};

// Without "aten::", and without the "_" of the form that works in place.
constexpr auto kPasses = std::to_array<std::pair<Pass, std::string_view>>({
    {{1, Output::kSmall},
     "_adaptive_avg_pool2d adaptive_max_pool2d all amax amin aminmax any argmax argmin avg_pool2d "
     "avg_pool3d batch_norm_stats bernoulli embedding_dense_backward fill linalg_vector_norm "
     "max mean min nansum norm normal prod std sum uniform var var_mean"},
    {{2, Output::kSmall},
     "_adaptive_avg_pool2d_backward avg_pool2d_backward batch_norm_backward_reduce copy dot "
     "_C::gelu_and_mul _C::rms_norm _C::silu_and_mul"},
    {{1, Output::kAlike},
     "_fused_rms_norm _log_softmax _softmax abs batch_norm_elemt bitwise_not ceil cos "
     "cudnn_batch_norm cumsum elu erf exp expm1 flip floor gelu hardsigmoid hardswish hardtanh "
     "leaky_relu log log10 log1p log2 logit mish nan_to_num native_batch_norm native_group_norm "
     "native_layer_norm neg reciprocal relu roll round rsqrt sigmoid sign silu sin softplus sqrt "
     "tanh threshold"},
    {{2, Output::kAlike},
     "_fused_rms_norm_backward _log_softmax_backward_data _softmax_backward_data add "
     "batch_norm_backward_elemt bitwise_and bitwise_or clamp_max clamp_min "
     "cudnn_batch_norm_backward div fmod gelu_backward hardsigmoid_backward hardswish_backward "
     "hardtanh_backward leaky_relu_backward masked_fill maximum minimum mul "
     "native_batch_norm_backward native_dropout_backward native_group_norm_backward "
     "native_layer_norm_backward pow remainder sigmoid_backward silu_backward softplus_backward "
     "sub tanh_backward threshold_backward"},
    {{3, Output::kAlike}, "addcdiv addcmul clamp lerp mse_loss_backward where"},
    {{1, Output::kFlags}, "logical_not"},
    {{2, Output::kFlags}, "eq ge gt le logical_and logical_or lt ne"},
    {{1, Output::kAlikeAndFlags}, "native_dropout"},
    {{2, Output::kBothInputs}, "_C::fused_add_rms_norm"},
});

const Pass* pass_of(std::string_view name) {
  static const std::map<std::string_view, Pass> passes = [] {
    std::map<std::string_view, Pass> all;
    for (const auto& [pass, names] : kPasses) {
      for (const std::string_view word : words(names)) all[word] = pass;
    }
    return all;
  }();
  if (name.ends_with('_')) name.remove_suffix(1);
  const auto found = passes.find(name);
  return found == passes.end() ? nullptr : &found->second;
}

/// Sizes are lined up from the last, and a 1 stretches to the others'.
double broadcast_elements(const OperatorInputs& inputs, std::size_t count) {
  Sizes widest;
  for (std::size_t i = 0; i < count; ++i) {
    const Sizes sizes = inputs.sizes(i);
    widest.resize(std::max(widest.size(), sizes.size()), 1);
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      if (widest[axis] == 1) widest[axis] = sizes[sizes.size() - 1 - axis];
    }
  }
  return widest.empty() ? 0 : product_of(widest);
}

double pass_bytes(const OperatorInputs& inputs, const Pass& pass) {
  const double passed = inputs.bytes_of_first(pass.inputs);
  if (pass.output == Output::kSmall) return passed;
  if (pass.output == Output::kBothInputs) return 2 * passed;
  double width = 0;
  for (std::size_t i = 0; i < pass.inputs; ++i) {
    if (inputs.elements(i) > 0) width = std::fmax(width, inputs.width(i));
  }
  if (pass.output == Output::kFlags) width = 1;
  if (pass.output == Output::kAlikeAndFlags) width += 1;
  return passed + width * broadcast_elements(inputs, pass.inputs);
}

OperatorDemand pass_demand(const OperatorInputs& inputs, const Pass& pass) {
  OperatorDemand demand{.bytes = pass_bytes(inputs, pass),
                        .axes = looped_axes(inputs, pass.inputs),
                        .tensors = pass.output == Output::kSmall ? 0U : 1U};
  for (std::size_t i = 0; i < pass.inputs; ++i) demand.tensors += inputs.elements(i) > 0 ? 1 : 0;
  return demand;
}

/// What is picked out of a table is read once at most, however often it is picked.
double picked_bytes(const OperatorInputs& inputs, std::size_t indices, double elements) {
  const double written = elements * inputs.width(0);
  return inputs.bytes(indices) + std::min(written, inputs.bytes(0)) + written;
}

double selected_bytes(const OperatorInputs& inputs) {
  const auto rank = static_cast<double>(inputs.sizes(0).size());
  const double axis = inputs.setting(1);
  const double from_end = axis < 0 ? -axis : rank - axis;
  if (!is_between(from_end, 1, rank)) return kMissing;
  const double slice = inputs.elements(0) / inputs.size(0, static_cast<std::size_t>(from_end));
  return picked_bytes(inputs, 2, slice * inputs.elements(2));
}

/// It writes each maximum, and its place in 8 bytes.
double pooled_bytes(const OperatorInputs& inputs) {
  double outputs = inputs.elements(0);
  for (const std::size_t axis : {0U, 1U}) {
    const double size = inputs.size(0, 2 - axis);
    const double window = inputs.setting(1, axis);
    const double reach = inputs.setting(4, axis) * (window - 1) + 1;
    const double stride = or_else(inputs.setting(2, axis), window);
    outputs =
        outputs / size * (std::floor((size + 2 * inputs.setting(3, axis) - reach) / stride) + 1);
  }
  return inputs.bytes(0) + outputs * (inputs.width(0) + 8);
}

double resized_bytes(const OperatorInputs& inputs) {
  const double planes = inputs.elements(0) / inputs.size(0, 1) / inputs.size(0, 2);
  const double written = planes * inputs.setting(1, 0) * inputs.setting(1, 1) * inputs.width(0);
  return std::min(inputs.bytes(0), written) + written;
}

/// The kernels of torch.compile take their tensors, and then the lengths of their loops. Of a
/// tensor that is larger than those, such as a table, they touch only a part.
double compiled_bytes(const OperatorInputs& inputs, bool reduces) {
  const std::size_t last = inputs.count() - 2;  // A semicolon ends the list too.
  const double turns = inputs.setting(last) * (reduces ? inputs.setting(last - 1) : 1);
  if (!known(turns)) return kMissing;
  double total = 0;
  for (std::size_t i = 0; i < inputs.count(); ++i) {
    if (inputs.elements(i) > 0) total += std::min(inputs.bytes(i), turns * inputs.width(i));
  }
  return total;
}

/// Of operators that read only a part of a tensor, or write one of another size.
double reshaping_bytes(const TorchFields& fields, std::string_view name) {
  if (name == "index_select") return selected_bytes(OperatorInputs(fields));
  if (name == "gather") {
    const OperatorInputs inputs(fields);
    return picked_bytes(inputs, 2, inputs.elements(2));
  }
  if (name == "max_pool2d_with_indices") return pooled_bytes(OperatorInputs(fields));
  // It does not read the image, but writes a gradient as large.
  if (name == "max_pool2d_with_indices_backward") return OperatorInputs(fields).bytes_of_first(8);
  if (name == "upsample_nearest2d" || name == "upsample_bilinear2d")
    return resized_bytes(OperatorInputs(fields));
  return 0;
}

}  // namespace

OperatorDemand traffic_of(const TorchFields& fields) {
  constexpr std::string_view kNamespace = "aten::";
  std::string_view name = fields.name;
  if (name.starts_with("triton_poi_"))
    return {.bytes = compiled_bytes(OperatorInputs(fields), false)};
  if (name.starts_with("triton_red_") || name.starts_with("triton_per_"))
    return {.bytes = compiled_bytes(OperatorInputs(fields), true)};
  if (name.starts_with(kNamespace)) {
    name.remove_prefix(kNamespace.size());
  } else if (!name.starts_with("_C::")) {  // Those are vLLM's.
    return {};
  }
  if (const Pass* pass = pass_of(name)) return pass_demand(OperatorInputs(fields), *pass);
  if (name == "cat" || has_any(name, {"_foreach_", "_fused_adam", "_fused_sgd"}))
    return {.bytes = OperatorInputs(fields).listed_elements(0), .is_of_lists = true};
  return {.bytes = reshaping_bytes(fields, name)};
}

}  // namespace gpuwhy
