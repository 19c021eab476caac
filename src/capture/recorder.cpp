#include "capture/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <gpuwhy/detail/counter_rules.hpp>

#include "base/text.hpp"
#include "model/gpu_table.hpp"

namespace gpuwhy {
namespace {

constexpr double kProcessesEveryS = 1.9;  // A look costs as much as a sample and a half.
constexpr double kFinePowerEveryS = 1.9;  // The driver keeps 2.4 s of it.

bool works_unthrottled(const Readings& readings) {
  const auto reasons = static_cast<unsigned>(or_else(readings[Channel::kClockReasons], 0));
  return readings[Channel::kUtilization] >= detail::kFedPct && !Throttle::of(reasons).any();
}

}  // namespace

Recorder::Recorder(GpuSource& gpus, const Source& source, RecordingSink& sink, double now_s)
    : gpus_(gpus),
      sink_(sink),
      host_(source.host),
      job_(source.slurm_job),
      watched_(gpus.devices().size()),
      misses_counters_(!source.traced),
      start_s_(now_s),
      polled_s_(now_s) {
  sink.on_source(source);
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    describe(i);
    if (const GpuSpec* card = GpuTable::built_in().find(gpus.devices()[i].name))
      watched_[i].boost_mhz = card->boost_mhz;
    if (const auto pids = gpus.process_ids(i)) watched_[i].sharing.before_command(*pids);
  }
  sample(now_s);
}

void Recorder::describe(std::size_t device) {
  Device described = gpus_.devices()[device];
  described.host = host_;
  described.job = job_;
  watched_[device].pcie_peak_mib_s = described.pcie_peak_mib_s;
  sink_.on_device(device, described);
}

void Recorder::watch_command(ProcessTree tree, double now_s) {
  tree_ = std::move(tree);
  tree_->update(now_s);
  polled_s_ = now_s;
}

void Recorder::poll_processes(double now_s) {
  polled_s_ = now_s;
  if (tree_) cpu_ = tree_->update(now_s);
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    const auto pids = gpus_.process_ids(i);
    watched_[i].processes =
        pids ? watched_[i].sharing.count(*pids, tree_ ? &*tree_ : nullptr) : Sharing::Count{};
  }
}

// Asking costs 0.7 ms, and adds nothing while the ordinary readings stand still.
void Recorder::add_fine_power(std::size_t device, const Sample& sample) {
  Watched& watched = watched_[device];
  const float power_w = sample.readings[Channel::kPower];
  for (const float reading_w : {power_w, sample.readings[Channel::kPowerInstant]}) {
    watched.least_w = std::fmin(watched.least_w, reading_w);
    watched.most_w = std::fmax(watched.most_w, reading_w);
  }
  if (sample.unix_s - or_else(watched.looked_s, start_s_) < kFinePowerEveryS &&
      !known(sample.energy_counter_j))
    return;
  if (watched.most_w > 1.05F * watched.least_w + 1) {
    FinePower points = gpus_.fine_power(device, sample.unix_s);
    std::erase_if(points, [&](const auto& point) { return point.time_s < start_s_; });
    if (!points.empty()) sink_.on_fine_power(device, points);
  }
  watched.looked_s = sample.unix_s;
  watched.least_w = watched.most_w = power_w;
}

void Recorder::sample(double now_s, bool last) {
  if (last || now_s - polled_s_ >= kProcessesEveryS) poll_processes(now_s);
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    Watched& watched = watched_[i];
    Sample sample{.unix_s = now_s};
    Readings& readings = sample.readings;
    if (!gpus_.read(i, last, sample)) {
      watched.lost = watched.ever_answered;
      if (watched.lost) sink_.on_sample(i, {.unix_s = now_s});
      continue;
    }
    // Only now is it known that this GPU has readings at all, and so that it missed some. The first
    // second is excused, since counters need two samples.
    if (!watched.ever_answered && now_s > start_s_ + 1) {
      watched.lost = true;
      sink_.on_sample(i, {.unix_s = start_s_});
    }
    if (gpus_.devices()[i].pcie_peak_mib_s > or_else(watched.pcie_peak_mib_s, 0)) describe(i);
    watched.ever_answered = true;
    watched.ever_counted |= known(readings[Channel::kSm]);
    watched.ever_powered |= known(readings[Channel::kPower]);
    if (works_unthrottled(readings)) {
      (known(readings[Channel::kIssue]) ? watched.sampled_mhz : watched.unsampled_mhz)
          .add(readings[Channel::kSmClock]);
    }
    readings[Channel::kCpu] = cpu_.cores;
    readings[Channel::kBusiestProcessCpu] = cpu_.busiest_process_cores;
    readings[Channel::kOwnProcesses] = watched.processes.own;
    readings[Channel::kOtherProcesses] = watched.processes.others;
    if (keeps_fine_power_) add_fine_power(i, sample);
    sink_.on_sample(i, sample);
  }
}

/// One warning for all the GPUs that pass `test`, however many they are.
void Recorder::warn_about(auto test, std::string_view problem) {
  std::vector<std::string> ids;
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    if (test(watched_[i])) ids.push_back(gpus_.devices()[i].id);
  }
  if (ids.empty()) return;
  sink_.on_warning(
      fmt::format("GPU{} {} {}", ids.size() > 1 ? "s" : "", join_list(ids, "and"), problem));
}

void Recorder::warn_about_clocks() {
  constexpr double kLeastSamples = 5;
  const auto is_under = [](const Watched& gpu, double mhz) {
    return gpu.sampled_mhz.weight() >= kLeastSamples && gpu.sampled_mhz.value() < mhz;
  };
  const auto compares = [](const Watched& gpu) {
    return gpu.unsampled_mhz.weight() >= kLeastSamples;
  };
  warn_about(
      [&](const Watched& gpu) {
        return compares(gpu) && is_under(gpu, 0.95 * gpu.unsampled_mhz.value());
      },
      "ran at a lower clock while counters were sampled, so times and power differ from those of "
      "a run without --counters.");
  // A GPU without GPM is sampled all the time.
  warn_about(
      [&](const Watched& gpu) { return !compares(gpu) && is_under(gpu, 0.9 * gpu.boost_mhz); },
      "ran over 10% under its boost clock, though neither power nor heat held it back. Sampling "
      "counters may have fixed the clock: compare a run without --counters.");
}

void Recorder::warn_about_sharing() {
  const bool command_was_seen = std::ranges::any_of(
      watched_, [](const Watched& gpu) { return gpu.sharing.used_by_command(); });
  // Other people's work on a GPU that the command never touched spoils nothing.
  const auto shared = [&](const Watched& gpu) {
    return !gpu.sharing.others().empty() && (!command_was_seen || gpu.sharing.used_by_command());
  };
  if (const auto first = std::ranges::find_if(watched_, shared); first != watched_.end()) {
    const std::string& others = first->sharing.others();
    warn_about(
        shared,
        tree_
            ? fmt::format(
                  "also ran {}, so the figures include work that shared the GPU with the command.",
                  others)
            : fmt::format("ran {} at once, so the figures are shared among them.", others));
  }
  warn_about([](const Watched& gpu) { return gpu.sharing.in_doubt(); },
             "ran processes whose ids do not match this container's. They were taken to be the "
             "command's; a process that joined later cannot be told apart.");
}

void Recorder::finish(double now_s, const Ending& ending) {
  sample(now_s, true);
  warn_about([](const Watched& gpu) { return gpu.lost; },
             std::string(kLostGpuWords) +
                 ", and that time is not measured. Look for Xid messages "
                 "in dmesg; a container also loses its GPUs when the host reloads systemd.");
  warn_about([](const Watched& gpu) { return !gpu.ever_answered; },
             "gave no readings through NVML. On a Jetson, tegrastats has them.");
  warn_about([](const Watched& gpu) { return gpu.ever_answered && !gpu.ever_powered; },
             "reported no power, so energy is not known.");
  warn_about_clocks();
  if (misses_counters_ && now_s - start_s_ >= 0.5) {
    warn_about(
        [](const Watched& gpu) { return gpu.ever_answered && !gpu.ever_counted && !gpu.lost; },
        "gave no SM counters (GPM, on Hopper and later), so verdicts are inferred from "
        "utilization, memory utilization, power and clocks, where those exist. --counters (from "
        "Turing on) or --kernels can settle more.");
  }
  warn_about_sharing();
  sink_.on_end(ending);
}

}  // namespace gpuwhy
