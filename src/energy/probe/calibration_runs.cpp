#include <fmt/format.h>

#include <list>
#include <thread>

#include "energy/probe/experiments.hpp"

namespace gpuwhy::probe {
namespace {

constexpr double kStepS = 3.1e-3;
constexpr double kMemorySettleS = 1.2;  // The memory's sensor gives the mean of a second.

/// Instructions that take turns, each for its share of the time. The SMs sleep for the rest.
using Mix = std::vector<std::pair<std::string_view, double>>;

std::vector<Mix> mixes(int sm) {
  // Libraries use the widest kind of product that the GPU has.
  const std::string_view tensor =
      energy::instruction_named("wgmma.f16").runs_on(sm) ? "wgmma.f16" : "mma.f16";
  return {{},
          {{"fma.rn.f32", 1}},
          {{"read.dram", 1}},
          {{"mad.lo.s32", 1}},
          {{tensor, 0.2}},
          {{tensor, 1}},
          {{"write.dram", 1}},
          {{"fma.rn.f64", 0.7}},
          {{"xor.b32", 1}},
          {{tensor, 0.45}},
          // Packed FP16 multiply-adds count in the tensor pipe too, and would spoil its term.
          {{"add.f16", 0.7}},
          {{"read.dram", 0.3}, {"write.dram", 0.2}},
          {{"fma.rn.f32", 0.4}, {"read.dram", 0.6}},
          {{tensor, 0.5}, {"read.dram", 0.5}}};
}

/// GPM has no counter for the caches. Its terms for FP32 and FP64 must stand in for the traffic of
/// real arithmetic there, so only with those counters do the cheap additions count too.
std::vector<Mix> mixes_with_caches() {
  return {{{"add.f32", 1}},
          {{"add.f64", 0.7}},
          {{"read.l2", 0.9}},
          {{"sin.approx.f32", 1}},
          {{"read.l1", 0.7}},
          {{"read.shared", 0.6}},
          {{"read.l2", 0.4}, {"fma.rn.f32", 0.3}, {"read.shared", 0.3}}};
}

std::string name_of(const Mix& mix) {
  std::string name;
  for (const auto& [instruction, share] : mix)
    name += fmt::format("{}{} {:.0f}%", name.empty() ? "" : ", ", instruction, 100 * share);
  return name.empty() ? "sleeping SMs" : name;
}

energy::Steady run(Rig& rig, const Mix& mix, double seconds) {
  std::list<std::pair<Program, double>> parts;
  double asleep = 1;
  for (const auto& [instruction, share] : mix) {
    parts.emplace_back(Program(rig, {&energy::instruction_named(instruction)}), share);
    asleep -= share;
  }
  const auto step = [&] {
    for (const auto& [program, share] : parts) program.launch(program.passes_in(share * kStepS));
    if (asleep > 0.01) rig.sleep_awake(asleep * kStepS);
  };
  energy::Steady steady = rig.hold(step, {seconds, kMemorySettleS});
  rig.read_caches(step, kStepS, steady.means);
  return steady;
}

}  // namespace

energy::Calibration run_calibration(Rig& rig, double seconds, const Progress& progress) {
  const auto without_counters = [&] {
    return Error(rig.device().name +
                 " gives no counters for its arithmetic units (GPM, on Hopper and later), so its "
                 "power cannot be modelled. See `gpuwhy doctor`.");
  };
  if (!rig.has_counters()) throw without_counters();
  const auto idle = [] { std::this_thread::sleep_for(std::chrono::milliseconds(5)); };
  std::vector<Mix> all = mixes(rig.sm());
  const std::size_t seen_by_gpm = all.size();
  const Expected<void> with_caches = rig.open_cache_counters();
  if (with_caches) std::ranges::copy(mixes_with_caches(), std::back_inserter(all));
  std::vector<energy::CalibrationLoad> loads;
  std::vector<energy::Steady> rests;
  warm_up(rig, 0.6);  // The model is too coarse to gain from more.
  for (const Mix& mix : all) {
    progress(name_of(mix), all.size());
    const energy::Steady steady = run(rig, mix, seconds);
    if (!has_every_counter(steady.means) || !is_positive(steady.power_w.value))
      throw without_counters();
    loads.push_back({name_of(mix), steady, loads.size() >= seen_by_gpm});
    rests.push_back(rig.hold(idle, {seconds / 3}));
  }
  energy::Calibration model = calibrate(rests, std::move(loads));
  model.device = rig.device();
  model.driver = rig.driver_version();
  if (!with_caches) model.why_without_caches = with_caches.error();
  return model;
}

}  // namespace gpuwhy::probe
