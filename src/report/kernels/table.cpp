#include "report/kernels/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/kernels/roofline_plot.hpp"
#include "report/words/advice.hpp"
#include "report/words/kernel_words.hpp"
#include "report/words/summary.hpp"
#include "trace/counters/headroom.hpp"

namespace gpuwhy {
namespace {

constexpr double kNotableShare = 0.05;
constexpr std::size_t kMostNotes = 3;

bool is_profiled(const Trace& trace) { return !known(trace.span_s); }

double share_of(const KernelRow& row, const Trace& trace) { return row.seconds / trace.kernel_s; }

std::string time_words(double seconds) {
  return !known(seconds) ? "" : seconds == 0 ? "0" : format_fine_duration(seconds);
}

std::string grid_cell(const KernelRow& row, const Shape& shape) {
  if (!known(row.fit.blocks) || !known(volume(shape.block))) return "";
  return fmt::format("{}{} × {:.0f}", with_commas(row.fit.blocks),
                     row.least_blocks < row.most_blocks ? "*" : "", volume(shape.block));
}

std::string waves_cell(const LaunchFit& fit) {
  const double waves = fit.waves();
  if (!known(waves)) return "";
  const std::string count = waves < 0.005 ? "<0.01"
                                          : fmt::format("{:.{}f}", waves,
                                                        waves < 1     ? 2
                                                        : waves < 100 ? 1
                                                                      : 0);
  return fit.tail_share() >= 0.2 ? fmt::format("{}, tail {:.0f}%", count, 100 * fit.tail_share())
                                 : count;
}

std::string occupancy_cell(const LaunchFit& fit) {
  constexpr auto kCaps = std::to_array<std::string_view>({"", " regs", " smem", " block"});
  return with_unit(fit.occupancy_pct, "%").append(kCaps[static_cast<std::size_t>(fit.cap)]);
}

Note summary(const Trace& trace) {
  if (trace.launches == 0) return {"Kernels:", "none ran."};
  std::string text =
      fmt::format("{} launch{} took {}", with_commas(static_cast<double>(trace.launches)),
                  trace.launches == 1 ? "" : "es", time_words(trace.kernel_s));
  if (trace.median_gap_s > 0)
    text += fmt::format(", with a median gap of {} before each", time_words(trace.median_gap_s));
  if (const Roofline& roofline = trace.roofline; roofline.flops > 0) {
    text +=
        fmt::format(". Over the whole {}, their products reach {:.3g} TFLOP/s",
                    trace.spans_steps ? "of each step" : "trace", roofline.tflop_s(trace.span_s));
    if (known(roofline.compute_s))
      text += fmt::format(", {:.0f}% of the peak", 100 * roofline.compute_s / trace.span_s);
  }
  if (is_profiled(trace) && trace.kernels.front().profile) text += ", each profiled alone";
  if (trace.has_counters) {
    double counted_s = 0;
    for (const KernelRow& row : trace.kernels) counted_s += row.counted ? row.seconds : 0;
    text += fmt::format(". {:.0f}% of that time has counters", 100 * counted_s / trace.kernel_s);
  }
  return {trace.in_windows ? "Kernels, while they were traced:" : "Kernels:", text + "."};
}

std::string limiter_cell(const KernelRow& row) {
  const Limiter limiter = row.verdict.limiter();
  if (!row.counted || limiter == Limiter::kCommunication) return std::string(name(limiter));
  if (limiter == Limiter::kUnderfilled)
    return fmt::format("underfilled: SMs {:.0f}%", row.counted->means[Counter::kSm]);
  return fmt::format("{}: {}", name(limiter), limit_words(nearest_limit(row.counted->means)));
}

bool has_step_gains(const Trace& trace) {
  return std::ranges::any_of(trace.kernels, known, &KernelRow::step_gain_s);
}

/// What a step gains where that is known, and else the row.
std::string headroom_cell(const KernelRow& row, const Trace& trace) {
  return time_words(has_step_gains(trace) ? row.step_gain_s : headroom_share(row) * row.seconds);
}

std::string_view headroom_remark(const Trace& trace) {
  return has_step_gains(trace)
             ? "Headroom is what a step would gain if the kernel reached its nearest limit."
             : "Headroom is the time that the kernel would gain if it reached its nearest limit.";
}

std::string joules_cell(double joules) {
  if (!known(joules)) return "";
  if (joules >= 1e3) return fmt::format("{:.1f} kJ", joules / 1e3);
  return joules >= 1 ? fmt::format("{:.3g} J", std::min(joules, 999.0))
                     : fmt::format("{:.2f} J", joules);
}

std::string copy_words(const CopyRow& row) {
  constexpr auto kWays = std::to_array<std::string_view>(
      {"", "to the GPU", "from the GPU", "within it", "between GPUs", "set"});
  return fmt::format("{} {}{} ({} call{}, {})", known(row.bytes) ? bytes_words(row.bytes) : "data",
                     kWays[static_cast<std::size_t>(row.kind)], row.pageable ? ", pageable" : "",
                     with_commas(static_cast<double>(row.calls)), row.calls == 1 ? "" : "s",
                     time_words(row.seconds));
}

std::vector<Note> copy_notes(const Trace& trace) {
  std::string text;
  for (const CopyRow& row : trace.copies) text += (text.empty() ? "" : "; ") + copy_words(row);
  if (text.empty()) return {};
  const bool costly = advice::for_pageable_copies(trace).has_value();
  return {{"Copies:", text + (costly ? ". Pinned memory would make the pageable ones faster, and "
                                       "let them overlap kernels."
                                     : ".")}};
}

/// What a row's cells do not already say.
std::string remark(const KernelRow& row) {
  const Limiter limiter = row.verdict.limiter();
  if (limiter == Limiter::kUnknown && !row.profile && !known(row.roofline.memory_pct()))
    return remedy_words(advice::for_kernel(row));
  return kernel_evidence(row);
}

/// The start and the end of a name, since generated ones often differ only in the last letters.
std::string abridged(const std::string& name, std::size_t width) {
  std::string text = printable(name);
  std::erase(text, ' ');
  constexpr std::string_view kNeedless = "_kernel";
  const std::size_t needless = text.rfind(kNeedless, text.find('<'));
  if (display_width(text) > width && needless != text.npos) text.erase(needless, kNeedless.size());
  if (display_width(text) <= width) return text;
  std::size_t tail = text.ends_with('>')
                         ? std::max(std::min(text.find('<'), text.size()), text.size() - width / 2)
                         : text.size() - 5;
  while (tail < text.size() && (text[tail] & 0xC0) == 0x80) ++tail;
  return shortened(text, width - display_width(text.substr(tail))) + text.substr(tail);
}

std::string right_aligned(const std::string& text, std::size_t width) {
  return std::string(width - std::min(width, display_width(text)), ' ') + text;
}

/// Fits the names into the room that the other columns leave.
void abridge_column(std::vector<Page::Row>& rows, std::size_t column) {
  std::size_t taken = 0;
  for (std::size_t i = 0; i < rows.front().size(); ++i) {
    std::size_t widest = 0;
    for (const Page::Row& row : rows) widest = std::max(widest, display_width(row[i].text));
    taken += i == column ? 0 : widest + 2;
  }
  for (Page::Row& row : rows)
    row[column].text =
        abridged(row[column].text, kPageColumns - std::min(taken, kPageColumns - 20));
}

using Cells = std::vector<std::string>;

/// The columns after the kernel's name.
Cells last_titles(const Trace& trace) {
  if (trace.has_counters) return {"Limiter", "Headroom", "Energy"};
  return {"Grid", "Waves", "Occupancy", is_profiled(trace) ? "Limiter" : "Gap"};
}

Cells last_cells(const KernelRow& row, const Trace& trace) {
  if (trace.has_counters)
    return {limiter_cell(row), headroom_cell(row, trace), joules_cell(row.energy_j)};
  return {
      grid_cell(row, trace.shape(row.shape)), waves_cell(row.fit), occupancy_cell(row.fit),
      is_profiled(trace) ? std::string(name(row.verdict.limiter())) : time_words(row.median_gap_s)};
}

/// In the text, where a counted row's cells already have its evidence.
std::string brief_remark(const KernelRow& row) {
  if (!row.counted) return remark(row);
  const Limiter limiter = row.verdict.limiter();
  const bool has_room =
      limiter == Limiter::kUnderfilled || (limiter == Limiter::kLatency && !row.is_from_library);
  return has_room ? remedy_words(advice::for_kernel(row)) : "";
}

constexpr std::string_view kSeveralGrids = "* The grid that took most of the time, of several.";

bool shows_several_grids(std::span<const KernelRow> rows) {
  return std::ranges::any_of(
      rows, [](const KernelRow& row) { return row.least_blocks < row.most_blocks; });
}

}  // namespace

void add_kernel_table(Page& page, const Trace& trace, std::size_t most_rows) {
  const auto shown = std::span(trace.kernels).first(std::min(trace.kernels.size(), most_rows));
  const std::size_t calls_width =
      std::max<std::size_t>(with_commas(static_cast<double>(trace.launches)).size(), 5);
  std::vector<Page::Row> rows = {
      {{"   Time", kDim}, {right_aligned("Calls", calls_width), kDim}, {"Kernel", kDim}}};
  for (const std::string& title : last_titles(trace)) rows.back().push_back({title, kDim});
  std::vector<Note> notes;
  for (const KernelRow& row : shown) {
    rows.push_back({{right_aligned(time_words(row.seconds), 7) +
                     right_aligned(with_unit(100 * share_of(row, trace), "%"), 5)},
                    {right_aligned(with_commas(static_cast<double>(row.calls)), calls_width)},
                    {row.name}});
    for (const std::string& cell : last_cells(row, trace)) rows.back().push_back({cell});
    if (could_be_below(share_of(row, trace), kNotableShare) || notes.size() >= kMostNotes) continue;
    if (const std::string said = brief_remark(row); !said.empty())
      notes.push_back({abridged(row.name, 48) + ":", said + "."});
  }
  page.space();
  page.paragraph(summary(trace).lead, summary(trace).text);
  if (!shown.empty()) {
    abridge_column(rows, 2);
    page.space();
    page.table(std::move(rows), 2);
    if (trace.has_counters) {
      page.paragraph(headroom_remark(trace), "", kDim);
    } else if (shows_several_grids(shown)) {
      page.paragraph(kSeveralGrids, "", kDim);
    }
    if (shown.size() < trace.kernels.size())
      page.paragraph(fmt::format("{} more; see `gpuwhy explain --kernels`.",
                                 trace.kernels.size() - shown.size()),
                     "", kDim);
    page.space();
  }
  std::ranges::copy(copy_notes(trace), std::back_inserter(notes));
  for (const Note& note : notes) page.paragraph(note.lead, note.text);
}

void add_kernel_table(Markup& html, const Trace& trace, std::size_t most_rows) {
  const auto shown = std::span(trace.kernels).first(std::min(trace.kernels.size(), most_rows));
  const bool counted = trace.has_counters;
  html.note(summary(trace));
  const auto cells = [&](const KernelRow& row) {
    const Shape& shape = trace.shape(row.shape);
    html.element("td class='prose kernel'", [&] {
      html.element("details", [&] {
        html.element("summary", shortened(printable(row.name), 200));
        html.element("code", shape.name);
      });
      const bool judged = row.verdict.limiter() != Limiter::kUnknown;
      if (judged) html.chip(row.verdict.limiter(), name(row.verdict.limiter()));
      if (!remark(row).empty()) html.prose("span class=quiet", " " + remark(row));
    });
    html.element("td", [&] { html.bar(row.verdict.limiter(), share_of(row, trace)); });
    for (const std::string& text :
         {time_words(row.seconds), with_commas(static_cast<double>(row.calls)),
          grid_cell(row, shape), waves_cell(row.fit), occupancy_cell(row.fit),
          time_words(row.median_gap_s)})
      html.element("td", text);
    if (!counted) return;
    html.element("td", headroom_cell(row, trace));
    html.element("td", joules_cell(row.energy_j));
  };
  std::vector<std::string_view> titles = {"Kernel",           "Share", "Time",      "Calls",
                                          "Blocks × threads", "Waves", "Occupancy", "Gap"};
  if (counted) titles.insert(titles.end(), {"Headroom", "Energy"});
  if (!shown.empty()) {
    html.table(titles, [&] {
      for (const KernelRow& row : shown) html.element("tr", [&] { cells(row); });
    });
  }
  if (counted) html.element("p class=quiet", headroom_remark(trace));
  if (shows_several_grids(shown)) html.element("p class=quiet", kSeveralGrids);
  if (shown.size() < trace.kernels.size())
    html.element("p class=quiet",
                 fmt::format("--json lists {} more.", trace.kernels.size() - shown.size()));
  for (const Note& note : copy_notes(trace)) html.note(note);
  add_roofline_plot(html, trace);
}

}  // namespace gpuwhy
