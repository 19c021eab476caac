#pragma once

// Reads what `gpuwhy energy` saved. Each throws `InputError`.

#include "energy/instruction_energy.hpp"
#include "energy/power_model.hpp"
#include "model/io.hpp"

namespace gpuwhy {

energy::InstructionResults read_instruction_results(Input& input);

/// Without its loads, which are kept so that a later release can fit them again.
energy::Calibration read_calibration(Input& input);

}  // namespace gpuwhy
