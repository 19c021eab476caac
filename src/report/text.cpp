#include "report/text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/advice.hpp"
#include "analysis/evidence.hpp"
#include "model/text.hpp"
#include "report/layout.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostTables = 3;
constexpr Style kDim = "2";

using GpuSet = std::vector<std::size_t>;

std::string energy_words(double joules) {
  const double watt_hours = joules / 3600;
  if (joules < 1e3) return fmt::format("{:.0f} J ({:.2f} Wh)", joules, watt_hours);
  if (joules < 1e6) return fmt::format("{:.1f} kJ ({:.1f} Wh)", joules / 1e3, watt_hours);
  return fmt::format("{:.1f} MJ ({:.2f} kWh)", joules / 1e6, watt_hours / 1e3);
}

std::string with_unit(double value, std::string_view unit) {
  return known(value) ? fmt::format("{:.0f} {}", value, unit) : "";
}

Style style_of(const Phase& phase) {
  if (!phase.is_work()) return kDim;
  switch (phase.limiter()) {
    case Limiter::kCompute:
    case Limiter::kMemory:
    case Limiter::kMixed:
      return "1;36";
    case Limiter::kUnknown:
      return "1";
    default:
      return "1;33";
  }
}

std::string clock_words(const Phase& phase) {
  const Throttle& throttle = phase.throttle;
  std::string words =
      phase.is_work() ? with_unit(phase.measured.typical[Channel::kSmClock], "MHz") : "";
  if (!throttle.any() || !phase.is_work()) return words;
  return words + (words.empty() ? "" : ", ") +
         (throttle.thermal ? "too hot"
          : throttle.other ? "slowdown"
                           : "power cap");
}

std::string evidence_cell(const Group& group, const GpuFindings& gpu) {
  const Phase& phase = group.merged;
  if (phase.startup) return "start-up";
  std::string words = group.label.empty() ? "" : shortened(printable(group.label), 28);
  if (group.count > 1 && phase.is_work())
    words += fmt::format("{}{} times", words.empty() ? "" : ", ", group.count);
  if (phase.limiter() == Limiter::kIdle) return words;
  words += (words.empty() ? "" : ": ") + evidence(phase, gpu);
  if (phase.limiter() == Limiter::kUnknown && phase.verdict.candidates != Candidates::all()) {
    words += "; " + candidate_words(phase.verdict.candidates);
  }
  return words;
}

Page::Row row_of(const Group& group, const GpuFindings& gpu) {
  const Phase& phase = group.merged;
  std::string limiter(name(phase.limiter()));
  if (phase.startup && phase.measured.busy_pct < 50)
    limiter = phase.measured.busy_pct < 10 ? "idle" : "host";
  if (phase.startup && phase.measured.busy_pct >= 50) limiter = "";
  if (phase.is_work() && phase.verdict.confidence == Confidence::kHint) limiter += " (hint)";
  // In short phases the mean is blurred by the neighbours' power.
  const double power_w = or_else(phase.measured.settled_power_w, phase.measured.mean_power_w());
  const double share_pct = 100 * phase.length_s() / gpu.totals.duration_s;
  return {{fmt::format("{:>7} {:>3.0f}%", format_duration(phase.length_s()), share_pct)},
          {limiter, style_of(phase)},
          {evidence_cell(group, gpu)},
          {with_unit(power_w, "W")},
          {clock_words(phase)}};
}

void add_table(Page& page, const GpuFindings& gpu, std::size_t most_rows) {
  std::vector<Page::Row> rows = {
      {{"   Time", kDim}, {"Limiter", kDim}, {"Evidence", kDim}, {"Power", kDim}, {"Clock", kDim}}};
  const auto work_rows = static_cast<std::size_t>(
      std::ranges::count_if(gpu.groups, [](const Group& group) { return group.merged.is_work(); }));
  const std::size_t shown = work_rows > most_rows + 1 ? most_rows : work_rows;
  double folded_s = 0;
  for (std::size_t i = 0; i < gpu.groups.size(); ++i) {
    const Group& group = gpu.groups[i];
    if (i < shown || i >= work_rows) {
      rows.push_back(row_of(group, gpu));
      continue;
    }
    folded_s += group.merged.length_s();
    if (i + 1 < work_rows) continue;
    rows.push_back({{fmt::format("{:>7} {:>3.0f}%", format_duration(folded_s),
                                 100 * folded_s / gpu.totals.duration_s)},
                    {""},
                    {fmt::format("{} shorter kinds; see --json", work_rows - shown)}});
  }
  page.space();
  page.table(std::move(rows), 2);
  page.space();
}

/// Each card once, however many of its MIG instances are in the set.
double energy_j(const Findings& findings, const GpuSet& set) {
  double total = kMissing;
  std::vector<std::string> cards;
  for (const std::size_t i : set) {
    const GpuFindings& gpu = findings.gpus[i];
    if (!known(gpu.totals.energy_j) || std::ranges::count(cards, gpu.device.parent_uuid) > 0)
      continue;
    if (gpu.device.is_mig()) cards.push_back(gpu.device.parent_uuid);
    total = or_else(total, 0) + gpu.totals.energy_j;
  }
  return total;
}

std::string title(const Findings& findings, const GpuSet& set) {
  const GpuFindings& gpu = findings.gpus[set.front()];
  const Totals& totals = gpu.totals;
  std::string words = gpu.device.name;
  if (findings.gpus.size() > 1 || words.empty()) {
    words = gpu_words(findings, set) + (words.empty() ? "" : " · " + words);
  }
  words += " · " + (totals.duration_s > 0 ? format_duration(totals.duration_s)
                                          : fmt::format("{} sample{}", totals.samples,
                                                        totals.samples == 1 ? "" : "s"));
  if (const double joules = energy_j(findings, set); known(joules)) {
    words += " · " + energy_words(joules) + (gpu.device.is_mig() ? " for the card" : "");
  } else if (known(totals.mean_power_w)) {
    words += " · " + with_unit(totals.mean_power_w, "W");
  }
  return set.size() > 1 ? words + " · alike; the first is shown" : words;
}

bool is_inferred(const GpuFindings& gpu) {
  return std::ranges::any_of(gpu.groups, [](const Group& group) {
    const Phase& phase = group.merged;
    return phase.is_work() && phase.length_s() >= 1 && known(phase.measured.busy_pct) &&
           !known(phase.measured.typical[Channel::kSm]);
  });
}

void add_advice(Page& page, const GpuFindings& gpu) {
  if (const std::string text = first_advice(gpu); !text.empty()) page.paragraph("Try first:", text);
  if (const std::string text = pause_advice(gpu); !text.empty()) page.paragraph("Also:", text);
}

bool alike(const GpuFindings& a, const GpuFindings& b) {
  const Group* first = a.main_work();
  const Group* second = b.main_work();
  if (a.device.name != b.device.name) return false;
  if (first == nullptr || second == nullptr) return headline(a) == headline(b);
  const double share_gap = first->merged.length_s() / a.totals.duration_s -
                           second->merged.length_s() / b.totals.duration_s;
  return first->merged.verdict.candidates == second->merged.verdict.candidates &&
         first->merged.throttle.thermal == second->merged.throttle.thermal &&
         std::abs(share_gap) < 0.2;
}

struct Sorted {
  std::vector<GpuSet> working;  ///< Sets of GPUs that are alike.
  GpuSet idle;
  GpuSet foreign;
};

Sorted sort_gpus(const Findings& findings) {
  const auto stands_out = [&](std::size_t i) {
    return std::ranges::any_of(findings.stragglers,
                               [&](const Straggler& found) { return found.gpu == i; });
  };
  Sorted sorted;
  for (std::size_t i = 0; i < findings.gpus.size(); ++i) {
    const GpuFindings& gpu = findings.gpus[i];
    if (gpu.belongs_to_others || (gpu.stayed_idle() && findings.gpus.size() > 1)) {
      (gpu.belongs_to_others ? sorted.foreign : sorted.idle).push_back(i);
      continue;
    }
    auto set = std::ranges::find_if(sorted.working, [&](const GpuSet& other) {
      return !stands_out(i) && !stands_out(other.front()) &&
             alike(findings.gpus[other.front()], gpu);
    });
    if (set == sorted.working.end()) set = sorted.working.emplace(set);
    set->push_back(i);
  }
  return sorted;
}

void add_overview(Page& page, const Findings& findings, const Sorted& sorted) {
  GpuSet counted = sorted.idle;
  for (const GpuSet& set : sorted.working) counted.insert(counted.end(), set.begin(), set.end());
  const double joules = energy_j(findings, counted);
  page.paragraph(fmt::format("{} GPU{}{}", counted.size(), counted.size() == 1 ? "" : "s",
                             known(joules) ? " · " + energy_words(joules) : ""),
                 "");
  for (std::size_t i = 0; i < std::min<std::size_t>(findings.stragglers.size(), 2); ++i) {
    page.paragraph(straggler_words(findings, findings.stragglers[i]));
  }
  if (!sorted.idle.empty()) {
    const double idle_j = energy_j(findings, sorted.idle);
    const bool priced = known(idle_j) && !findings.gpus[sorted.idle.front()].device.is_mig();
    page.paragraph(
        "Idle throughout:",
        fmt::format(
            "{}{}.{}", gpu_words(findings, sorted.idle),
            priced ? ", using " + energy_words(idle_j) : "",
            sorted.working.empty() ? "" : " Ask for fewer GPUs, or spread the work over them."));
  }
  if (!sorted.foreign.empty()) {
    page.paragraph("Not counted:",
                   gpu_words(findings, sorted.foreign) + ", which only other processes used.");
  }
}

}  // namespace

std::string text_report(const Findings& findings, bool colour) {
  Page page(colour);
  if (findings.gpus.empty()) page.paragraph("No samples were recorded.");
  const Sorted sorted = sort_gpus(findings);
  if (findings.gpus.size() > 1) add_overview(page, findings, sorted);

  const bool alone = sorted.working.size() == 1;
  bool inferred = false;
  for (const GpuSet& set : sorted.working) {
    const GpuFindings& gpu = findings.gpus[set.front()];
    page.space();
    page.paragraph(title(findings, set), "");
    page.paragraph(headline(gpu));
    inferred |= !gpu.live && is_inferred(gpu);  // A recording has a warning for it.
    if (sorted.working.size() > kMostTables || gpu.groups.empty()) continue;
    add_table(page, gpu, alone ? 9 : 3);
    if (const std::string text = throttle_advice(gpu); !text.empty())
      page.paragraph("Throttled:", text);
    // While a job waits for one rank, advice on the others would be beside the point.
    if (std::ranges::none_of(findings.stragglers, &Straggler::seen_communicating))
      add_advice(page, gpu);
  }
  if (inferred) {
    if (sorted.working.size() > kMostTables) page.space();
    page.paragraph(
        "No SM counters were read, so these verdicts are inferred from utilization, power and "
        "clocks.");
  }
  std::string text = page.text();
  if (text.ends_with("\n\n")) text.pop_back();
  return text;
}

std::string text_warnings(const std::vector<std::string>& warnings, bool colour) {
  Page page(colour);
  for (const std::string& warning : warnings) page.paragraph("gpuwhy: warning:", warning, "1;33");
  return page.text();
}

}  // namespace gpuwhy
