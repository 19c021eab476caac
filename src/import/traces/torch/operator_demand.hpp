#pragma once

// The arithmetic and the traffic that a PyTorch operator needs, from the sizes of its tensors.

#include "import/traces/torch/torch_events.hpp"

namespace gpuwhy {

/// 0 where it is not known.
struct OperatorDemand {
  double flops = 0;  ///< Of products alone, with two for a multiply-add.
  double bytes = 0;  ///< With each tensor read or written once.
  bool is_causal = false;
  /// A trace does not give the type of a list of tensors, so `bytes` then counts the elements of
  /// the first list. Its kernel's name tells the rest.
  bool is_of_lists = false;
  std::size_t axes = 0;  ///< These two for an elementwise operator: its loops, and what they index.
  std::size_t tensors = 0;
};

OperatorDemand demand_of(const TorchFields& fields);

}  // namespace gpuwhy
