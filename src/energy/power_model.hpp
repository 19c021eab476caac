#pragma once

// Power from counters: a baseline, and so many watts for each unit that is busy.

#include "analysis/findings.hpp"
#include "energy/steady.hpp"

namespace gpuwhy::energy {

struct Term {
  const char* name;
  Channel counter;
};

/// The first is the cost of SMs that are awake, the last that of DRAM, and the rest are arithmetic.
inline constexpr auto kTerms = std::to_array<Term>({{"sm", Channel::kSm},
                                                    {"tensor", Channel::kTensor},
                                                    {"fp32", Channel::kFp32},
                                                    {"fp64", Channel::kFp64},
                                                    {"fp16", Channel::kFp16},
                                                    {"integer", Channel::kInteger},
                                                    {"dram", Channel::kDram}});

struct CalibrationLoad {
  std::string name;
  Steady steady;
};

struct Calibration {
  Device device;
  std::string driver;
  Baseline idle;                               ///< With a context open.
  double idle_memory_w = kMissing;             ///< By the memory's own sensor.
  std::array<double, kTerms.size()> full_w{};  ///< For each term at 100%, at the idle clock.
  /// The part of DRAM's term that the memory's sensor does not see.
  double dram_on_chip_w = kMissing;
  /// The voltage falls with the clock, so the SMs' terms go with this power of it.
  double clock_exponent = 2;
  double fit_error_pct = kMissing;  ///< The mean, over the loads.
  std::vector<CalibrationLoad> loads;

  /// All but `unexplained_w`. `readings` must have every term's counter.
  PowerSplit predict(const Readings& readings) const;
};

bool has_every_counter(const Readings& readings);

/// Least squares of the relative errors, with no term below zero.
Calibration calibrate(std::span<const Steady> rests, std::vector<CalibrationLoad> loads);

/// Splits the power of each phase that has counters, by its own card's calibration or else by the
/// first of the same kind. A GPU that is split already stays as it is.
void split_power(std::span<const Calibration> calibrations, Findings& findings,
                 const Calibration* for_unnamed = nullptr);

}  // namespace gpuwhy::energy
