#pragma once

// The bytes of operators that multiply no matrices, with each tensor read or written once.

#include "import/traces/torch/operator_demand.hpp"

namespace gpuwhy {

/// Its `bytes` are 0 or missing where they are not known.
OperatorDemand traffic_of(const TorchFields& fields);

}  // namespace gpuwhy
