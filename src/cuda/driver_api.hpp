#pragma once

#include <gpuwhy/detail/cuda.hpp>

namespace gpuwhy {
namespace cuda = detail::cuda;
}
