#include "energy/power_model.hpp"

#include <algorithm>

#include "model/gpu_table.hpp"

namespace gpuwhy::energy {
namespace {

constexpr std::size_t kAwake = 0, kDram = kTerms.size() - 1;
using Shares = std::array<double, kTerms.size()>;

Shares shares_of(const Calibration& model, const Readings& readings) {
  const double slowing = std::pow(or_else(readings[Channel::kSmClock] / model.idle.sm_clock_mhz, 1),
                                  model.clock_exponent);
  Shares shares{};
  for (std::size_t i = 0; i < shares.size(); ++i)
    shares[i] = readings[kTerms[i].counter] / 100 * (i == kDram ? 1 : slowing);
  return shares;
}

/// Sets `full_w` by coordinate descent, and returns the sum of the squared relative errors.
double fit_terms(Calibration& model) {
  std::vector<Shares> rows;
  std::vector<double> left;
  for (const CalibrationLoad& load : model.loads) {
    const double power_w = load.steady.power_w.value;
    for (double& share : rows.emplace_back(shares_of(model, load.steady.means))) share /= power_w;
    left.push_back(1 - model.idle.at(load.steady.means[Channel::kTemperature]).value / power_w);
  }
  model.full_w = {};
  for (std::size_t step = 0; step < 500 * kTerms.size(); ++step) {
    const std::size_t term = step % kTerms.size();
    double xx = 0, xy = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      xx += rows[i][term] * rows[i][term];
      xy += rows[i][term] * left[i];
    }
    const double change_w = xx > 0 ? std::max(xy / xx, -model.full_w[term]) : 0;
    model.full_w[term] += change_w;
    for (std::size_t i = 0; i < rows.size(); ++i) left[i] -= change_w * rows[i][term];
  }
  double squares = 0;
  for (const double error : left) squares += error * error;
  return squares;
}

/// Only loads that the power cap slowed can show it.
void fit_exponent(Calibration& model) {
  const auto slowed = [&](const CalibrationLoad& load) {
    return load.steady.means[Channel::kSmClock] < 0.92 * model.idle.sm_clock_mhz;
  };
  if (std::ranges::none_of(model.loads, slowed)) return;
  double best = model.clock_exponent, least = INFINITY;
  for (int tenths = 10; tenths <= 35; ++tenths) {
    model.clock_exponent = tenths / 10.0;
    const double squares = fit_terms(model);
    if (squares < least) best = model.clock_exponent;
    least = std::min(least, squares);
  }
  model.clock_exponent = best;
}

double fit_dram_on_chip(const Calibration& model) {
  double xx = 0, xy = 0;
  for (const CalibrationLoad& load : model.loads) {
    const Readings& means = load.steady.means;
    const PowerSplit split = model.predict(means);
    const double share = means[Channel::kDram] / 100;
    xx += share * share;
    xy += share * (load.steady.power_w.value - split.baseline_w - split.compute_w -
                   (means[Channel::kMemoryPower] - model.idle_memory_w));
  }
  return known(xy) && xx > 0 ? std::max(xy / xx, 0.0) : kMissing;
}

/// `--from` gives a log the name that the table of GPUs has, and not the driver's.
bool is_same_kind(const Device& calibrated, const Device& device) {
  const auto* row = device.uuid.empty() ? GpuTable::built_in().find(device.name) : nullptr;
  return calibrated.name == device.name ||
         (row != nullptr && row == GpuTable::built_in().find(calibrated.name));
}

const Calibration* calibration_for(std::span<const Calibration> calibrations, const Device& device,
                                   const Calibration* for_unnamed) {
  if (device.name.empty() && device.uuid.empty()) return for_unnamed;
  const Calibration* alike = nullptr;
  for (const Calibration& model : calibrations) {
    if (!device.uuid.empty() && model.device.uuid == device.uuid) return &model;
    if (alike == nullptr && is_same_kind(model.device, device)) alike = &model;
  }
  return alike;
}

/// The sensor gives the mean of a second, so a short pause still shows the work before it.
double resting_memory_w(const GpuFindings& gpu) {
  double least_w = kMissing;
  for (const Phase& phase : gpu.phases) {
    if (phase.limiter() == Limiter::kIdle && phase.length_s() > 3)
      least_w = std::fmin(least_w, phase.measured.typical[Channel::kMemoryPower]);
  }
  return least_w;
}

void split_phase(const Calibration& model, Phase& phase) {
  const Segment& measured = phase.measured;
  const auto power_w = static_cast<float>(measured.mean_power_w());
  if (!known(power_w) || !has_every_counter(measured.typical)) return;
  // An idle card may have dropped to a lower state than the one that was calibrated.
  PowerSplit split = phase.limiter() == Limiter::kIdle ? PowerSplit{power_w, 0, 0}
                                                       : model.predict(measured.typical);
  split.unexplained_w = static_cast<float>(power_w - split.explained_w());
  phase.power_split = split;
}

}  // namespace

bool has_every_counter(const Readings& readings) {
  return std::ranges::all_of(kTerms,
                             [&](const Term& term) { return known(readings[term.counter]); });
}

PowerSplit Calibration::predict(const Readings& readings) const {
  const Shares shares = shares_of(*this, readings);
  double compute_w = 0;
  for (std::size_t i = kAwake + 1; i < kDram; ++i) compute_w += shares[i] * full_w[i];
  const double sensed_w =
      readings[Channel::kMemoryPower] - idle_memory_w + shares[kDram] * dram_on_chip_w;
  return {static_cast<float>(idle.at(readings[Channel::kTemperature]).value +
                             shares[kAwake] * full_w[kAwake]),
          static_cast<float>(compute_w),
          static_cast<float>(std::max(or_else(sensed_w, shares[kDram] * full_w[kDram]), 0.0))};
}

Calibration calibrate(std::span<const Steady> rests, std::vector<CalibrationLoad> loads) {
  Calibration model{.idle = fit_baseline(rests), .loads = std::move(loads)};
  // The sensor's mean is of a whole second, so a rest may still show the load before it.
  for (const Steady& rest : rests)
    model.idle_memory_w = std::fmin(model.idle_memory_w, rest.means[Channel::kMemoryPower]);
  fit_exponent(model);
  fit_terms(model);
  model.dram_on_chip_w = fit_dram_on_chip(model);
  Mean error;
  for (const auto& [name, steady] : model.loads)
    error.add(std::abs(model.predict(steady.means).explained_w() / steady.power_w.value - 1));
  model.fit_error_pct = 100 * error.value();
  return model;
}

void split_power(std::span<const Calibration> calibrations, Findings& findings,
                 const Calibration* for_unnamed) {
  for (GpuFindings& gpu : findings.gpus) {
    const auto has_counters = [](const Phase& phase) {
      return has_every_counter(phase.measured.typical) && known(phase.measured.energy_j);
    };
    if (gpu.power_model > PowerModel::kUncalibrated) continue;
    if (gpu.device.is_mig() || std::ranges::none_of(gpu.phases, has_counters)) continue;
    const Calibration* found = calibration_for(calibrations, gpu.device, for_unnamed);
    gpu.power_model = found == nullptr ? PowerModel::kUncalibrated
                      : !gpu.device.uuid.empty() && found->device.uuid == gpu.device.uuid
                          ? PowerModel::kOwnCard
                          : PowerModel::kOtherCard;
    if (found == nullptr) continue;
    Calibration model = *found;
    // Memory sensors at rest differ by 20 W between cards of one kind, so take this one's own.
    if (gpu.power_model == PowerModel::kOtherCard)
      model.idle_memory_w = or_else(resting_memory_w(gpu), model.idle_memory_w);
    for (Phase& phase : gpu.phases) split_phase(model, phase);
    for (Group& group : gpu.groups) split_phase(model, group.merged);
  }
}

}  // namespace gpuwhy::energy
