#pragma once

#include "model/recording.hpp"

namespace gpuwhy::store {

std::string encode_fine_power(std::size_t device, const FinePower& points);

/// False if the payload is invalid.
bool decode_fine_power(std::string_view payload, std::size_t device_count, RecordingSink& sink);

}  // namespace gpuwhy::store
