#include "probe/experiments.hpp"

namespace gpuwhy::probe {
namespace {

constexpr double kLaunchS = 5e-3;
constexpr double kShortLaunchS = 1.3e-3;  // With its pause, it divides no period of the sensor.
constexpr std::size_t kRunsBetweenRests = 3;

}  // namespace

void InstructionRuns::rest() {
  rests_.push_back(rig_.hold([&] { rig_.sleep_awake(kLaunchS); }, seconds_ / 2));
}

std::string InstructionRuns::measure(const energy::Trial& trial) {
  const bool saturated = trial.method == energy::Method::kSaturated;
  if (saturated && rests_.empty()) rest();
  const Program program(rig_, trial);
  unsigned passes = 0;
  energy::Steady steady;
  // The baseline must be at the work's clock, and clocks are not ours to set. So work that the
  // power cap slows is thinned out with pauses until it runs at full clock.
  for (const int pauses : {0, 1, 3, 7}) {
    passes = program.passes_in(pauses == 0 ? kLaunchS : kShortLaunchS);
    steady = rig_.hold(
        [&] {
          program.launch(passes);
          if (pauses > 0) rig_.sleep_awake(pauses * kShortLaunchS);
        },
        seconds_);
    if (!saturated || !ran_slower(steady, fit_baseline(rests_).sm_clock_mhz)) break;
  }
  runs_.push_back(program.inspect(passes));
  runs_.back().steady = steady;
  if (saturated && runs_.size() % kRunsBetweenRests == 0) rest();
  return program.machine_code();
}

std::vector<energy::InstructionRow> InstructionRuns::rows() const {
  return evaluate(runs_, fit_baseline(rests_), rig_.device());
}

}  // namespace gpuwhy::probe
