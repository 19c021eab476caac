#include "analysis/findings.hpp"

#include <algorithm>

namespace gpuwhy {

bool GpuFindings::stayed_idle() const {
  const auto is_idle = [](const Phase& phase) { return phase.limiter() == Limiter::kIdle; };
  return std::ranges::any_of(phases, is_idle) &&
         std::ranges::all_of(phases, [&](const Phase& p) { return is_idle(p) || p.measured.gap; });
}

}  // namespace gpuwhy
