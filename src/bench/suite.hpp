#pragma once

#include <gpuwhy/bench/benchmark.hpp>

#include "model/gpu_table.hpp"

namespace gpuwhy::bench {

/// The benchmarks of `gpuwhy bench`. `table` gives the arithmetic peaks, and must outlive them.
internal::Registry built_in_suite(const GpuTable& table);

/// For each GPU, each of the suite's benchmarks against its peak, as Markdown.
std::string suite_conclusion(const Results& results);

}  // namespace gpuwhy::bench
