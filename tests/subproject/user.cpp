#include <gpuwhy/detail/counter_rules.hpp>
#include <gpuwhy/detail/nvml.hpp>

int main() {
  gpuwhy::detail::Counters counters;
  counters.busy_pct = 100;
  counters.sm_pct = 98;
  counters.dram_pct = 89;
  return gpuwhy::detail::judge_counters(counters).limiter() == gpuwhy::Limiter::kMemory ? 0 : 1;
}
