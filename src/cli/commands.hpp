#pragma once

#include "cli/options.hpp"

namespace gpuwhy {

// Each takes the arguments after its name, and returns the exit status.
int run_main(const Arguments& arguments);
int record_main(const Arguments& arguments);
int explain_main(const Arguments& arguments);
int demo_main(const Arguments& arguments);
int doctor_main(const Arguments& arguments);
int mark_main(const Arguments& arguments);

}  // namespace gpuwhy
