#pragma once

// The tables and calibrations that ship with gpuwhy, from data/energy.

#include "energy/instruction_energy.hpp"
#include "energy/power_model.hpp"

namespace gpuwhy {

std::vector<energy::Calibration> built_in_calibrations();

/// gpuwhy's own, and then the paper's.
std::vector<energy::InstructionResults> built_in_instruction_tables();

}  // namespace gpuwhy
