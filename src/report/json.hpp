#pragma once

#include "analysis/findings.hpp"
#include "report/json_writer.hpp"

namespace gpuwhy {

/// The report as JSON, schema 1. `recording` is where a live run was saved, if anywhere.
void write_json_report(const Findings& findings, std::string_view recording,
                       JsonWriter::Output output);

}  // namespace gpuwhy
