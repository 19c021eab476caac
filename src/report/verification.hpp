#pragma once

#include "energy/verification.hpp"
#include "report/json_writer.hpp"

namespace gpuwhy {

std::string text_verification(const Verification& found, bool colour);

/// The first field's figures are at the top too.
void write_json_verification(const Verification& found, JsonWriter::Output output);

}  // namespace gpuwhy
