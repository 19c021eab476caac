#pragma once

#include <gpuwhy/bench/results.hpp>
#include <string_view>

#include "model/io.hpp"

namespace gpuwhy::bench {

/// Whether a file that begins so is gpuwhy's or NVBench's JSON.
bool is_result_file(std::string_view head);

/// Throws `InputError`.
Results read_result_file(Input& input);

}  // namespace gpuwhy::bench
