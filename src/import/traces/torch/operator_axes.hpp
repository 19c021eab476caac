#pragma once

#include "import/traces/torch/operator_inputs.hpp"

namespace gpuwhy {

/// The axes over which PyTorch loops for an elementwise operator on the first `count` inputs. It
/// merges two where every tensor's elements follow on from the one to the other.
std::size_t looped_axes(const OperatorInputs& inputs, std::size_t count);

}  // namespace gpuwhy
