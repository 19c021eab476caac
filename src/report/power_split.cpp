#include "report/power_split.hpp"

#include <fmt/format.h>

#include "model/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::array<std::string_view, 5> kTitles = {"Where the watts go", "Baseline", "Arithmetic",
                                                     "Data movement", "Unexplained"};

using SplitCells = std::array<std::string, kTitles.size()>;

std::vector<SplitCells> rows_of(const GpuFindings& gpu, std::size_t most_rows) {
  std::vector<SplitCells> rows;
  for (const Group& group : gpu.groups) {
    const Phase& phase = group.merged;
    const PowerSplit& split = phase.power_split;
    if (!phase.is_work() || !known(split.baseline_w) || rows.size() == most_rows) continue;
    // The parts add up to the power that the table of phases shows.
    const double power_w = shown_power_w(phase);
    const auto watts = [](double value) { return fmt::format("{} W", std::lround(value)); };
    rows.push_back({fmt::format("{}, {}, {}", limiter_words(phase),
                                format_duration(phase.length_s()), watts(power_w)),
                    watts(split.baseline_w), watts(split.compute_w), watts(split.memory_w),
                    watts(power_w - split.explained_w())});
  }
  return rows;
}

std::string_view remark(const GpuFindings& gpu) {
  if (gpu.main_work() == nullptr) return "";
  if (gpu.power_model == PowerModel::kUncalibrated && gpu.device.name.empty())
    return "Power is not split by cause: the log names no GPU. Give its --calibration.";
  if (gpu.power_model == PowerModel::kUncalibrated)
    return "Power is not split by cause: this GPU has no calibration (`gpuwhy energy calibrate`).";
  return gpu.power_model == PowerModel::kOtherCard
             ? "The split rests on the calibration of another card of this kind."
             : "";
}

}  // namespace

void add_power_split(Page& page, const GpuFindings& gpu, std::size_t most_rows) {
  std::vector<Page::Row> rows(1);
  for (const std::string_view title : kTitles) rows.front().push_back({std::string(title), kDim});
  for (const SplitCells& cells : rows_of(gpu, most_rows)) {
    rows.emplace_back();
    for (const std::string& cell : cells) rows.back().push_back({cell});
  }
  if (rows.size() > 1) {
    page.space();
    page.table(std::move(rows), 0);
  }
  if (!remark(gpu).empty()) page.paragraph(remark(gpu), "", kDim);
}

void add_power_split(Markup& html, const GpuFindings& gpu, std::size_t most_rows) {
  if (const std::vector<SplitCells> rows = rows_of(gpu, most_rows); !rows.empty()) {
    html.table(kTitles, [&] {
      for (const SplitCells& cells : rows) {
        html.element("tr", [&] {
          for (const std::string& cell : cells) html.element("td", cell);
        });
      }
    });
  }
  if (!remark(gpu).empty()) html.element("p class=quiet", remark(gpu));
}

}  // namespace gpuwhy
