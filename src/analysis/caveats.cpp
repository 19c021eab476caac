#include "analysis/caveats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/judge.hpp"

namespace gpuwhy {
namespace {

void add_unwatched_nodes(const std::vector<Source>& sources, std::vector<std::string>& warnings) {
  for (const Source& source : sources) {
    std::set<std::string> hosts;
    for (const Source& other : sources) {
      if (other.slurm_job == source.slurm_job) hosts.insert(other.host);
    }
    if (!(static_cast<double>(hosts.size()) < source.slurm_nodes)) continue;
    warnings.push_back(fmt::format(
        "Slurm job {} spans {:.0f} nodes, but this covers {}. Run one recorder a node, with "
        "`srun --ntasks-per-node=1 gpuwhy run -o %j-%h.gpuwhy -- ...`, and give all the files to "
        "`gpuwhy explain`.",
        source.slurm_job, source.slurm_nodes,
        hosts.size() == 1 ? "only " + source.host : fmt::format("only {}", hosts.size())));
  }
}

void add_device_caveats(const GpuFindings& gpu, std::vector<std::string>& warnings) {
  if (!known(gpu.totals.start_s)) {
    warnings.emplace_back(
        "The log has no times, so there are plain means but no phases, duration or energy. Give "
        "the spacing of its samples with --interval, such as --interval 1.");
  } else if (gpu.phases.empty() && !gpu.live) {
    warnings.emplace_back(
        "One sample shows no phases. Log for longer, with `nvidia-smi ... -l 1`.");
  }
  if (gpu.device.is_mig()) {
    warnings.emplace_back(
        "Power, energy, clock and temperature belong to the whole card, not to a MIG instance. "
        "Activity is relative to the instance.");
  }
  const auto contradicted = [](const Phase& p) { return counters_contradicted(p.measured); };
  if (std::ranges::any_of(gpu.phases, contradicted)) {
    warnings.push_back(fmt::format(
        "GPU {}'s counters read zero while its utilization shows work, so they were set aside. "
        "That follows a GPU fault: look for Xid messages in dmesg.",
        gpu.device.id));
  }
}

}  // namespace

std::vector<std::string> caveats(const Findings& findings, const std::vector<Source>& sources) {
  std::vector<std::string> warnings;
  add_unwatched_nodes(sources, warnings);
  for (const GpuFindings& gpu : findings.gpus) add_device_caveats(gpu, warnings);
  if (const std::size_t skipped = findings.ending.skipped_rows; skipped > 0) {
    warnings.push_back(
        fmt::format("{} unreadable row{} skipped.", skipped, skipped == 1 ? " was" : "s were"));
  }
  return warnings;
}

}  // namespace gpuwhy
