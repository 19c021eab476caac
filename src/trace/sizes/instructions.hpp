#pragma once

// Some of PyTorch's kernels multiply no matrices, and yet run out of instructions before they run
// out of bandwidth: they work out each element's place, or reduce each row among many threads.

#include "model/host_events.hpp"

namespace gpuwhy {

/// What all threads of a launch issue at least, for the operator `demand`; 0 for any other kernel.
double least_instructions(const Shape& shape, const HostEvent& demand);

}  // namespace gpuwhy
