#include "trace/sizes/roofline_rows.hpp"

#include <algorithm>
#include <map>

#include "trace/kernel_table.hpp"
#include "trace/launch_verdict.hpp"

namespace gpuwhy {
namespace {

/// The launches of a row that have one limiter, for one cause.
struct RowPart {
  std::vector<const AlikeLaunches*> launches;
  Candidates candidates;
};
using RowParts = std::map<std::pair<Limiter, SizedCause>, RowPart>;

/// The table has a row for each name, and another for its small grids.
using RowKey = std::pair<std::string_view, bool>;

KernelRow row_of_part(const KernelRow& whole, const RowPart& part) {
  RowGatherer gatherer(whole);
  for (const AlikeLaunches* alike : part.launches)
    gatherer.add(alike->shape, alike->fit, alike->calls, alike->seconds);
  KernelRow row = gatherer.row();
  row.verdict.candidates = part.candidates;
  for (const AlikeLaunches* alike : part.launches) row.roofline.add(alike->roofline);
  return row;
}

/// Of a very long trace only the end was kept, and what is missing stays as it was.
void add_rows(KernelRow whole, const RowParts& parts, std::vector<KernelRow>& rows) {
  for (const auto& [key, part] : parts) {
    KernelRow& row = rows.emplace_back(row_of_part(whole, part));
    row.sized_cause = key.second;
    whole.calls -= std::min(row.calls, whole.calls);
    whole.seconds -= std::min(row.seconds, whole.seconds);
  }
  if (whole.calls > 0) rows.push_back(whole);
}

}  // namespace

void settle_rows(std::span<const AlikeLaunches> all, const GpuSpec& card, Trace& trace) {
  std::map<RowKey, RowParts> parts;
  for (const AlikeLaunches& alike : all) {
    const Shape& shape = trace.shape(alike.shape);
    const auto [candidates, cause] =
        judge_roofline(alike, card, judge_launch(shape, alike.fit).candidates);
    RowPart& part =
        parts[{shape.name, leaves_most_sms_empty(alike.fit)}][{candidates.only(), cause}];
    part.launches.push_back(&alike);
    part.candidates.add(candidates);
  }
  std::vector<KernelRow> rows;
  for (const KernelRow& row : trace.kernels)
    add_rows(row, parts[{trace.shape(row.shape).name, leaves_most_sms_empty(row.fit)}], rows);
  std::ranges::stable_sort(rows, std::greater(), &KernelRow::seconds);
  trace.kernels = std::move(rows);
}

}  // namespace gpuwhy
