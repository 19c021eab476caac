#include "import/built_in_energy.hpp"

#include <algorithm>

#include "import/energy_files.hpp"

namespace gpuwhy {

std::string_view embedded_h200_calibration();
std::string_view embedded_h200_instructions();

namespace {

auto read_embedded(std::string_view bytes, const auto& read) {
  Input input(-1, bytes);
  return read(input);
}

}  // namespace

std::vector<energy::Calibration> built_in_calibrations() {
  return {read_embedded(embedded_h200_calibration(), read_calibration)};
}

std::vector<energy::InstructionResults> built_in_instruction_tables() {
  std::vector tables = {read_embedded(embedded_h200_instructions(), read_instruction_results)};
  std::ranges::move(energy::paper_results(), std::back_inserter(tables));
  return tables;
}

}  // namespace gpuwhy
