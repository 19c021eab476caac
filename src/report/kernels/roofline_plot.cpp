#include "report/kernels/roofline_plot.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

// Both axes are shares of peaks, so kernels of every type lie under one roof.
constexpr double kIntensityDecades = 2;  // To either side of the ridge.
constexpr double kShareDecades = 2;
constexpr std::size_t kMostDots = 60;

struct Dot {
  const KernelRow* row = nullptr;
  double compute_pct = kMissing;
  double dram_pct = kMissing;
};

Dot dot_of(const KernelRow& row) {
  if (row.verdict.limiter() == Limiter::kCommunication) return {};
  if (row.profile) return {&row, row.profile->compute_pct, row.profile->readings[Channel::kDram]};
  return {&row, row.roofline.in_sms_pct(), row.roofline.memory_pct()};
}

double across(double intensity) {
  return std::clamp((std::log10(intensity) / kIntensityDecades + 1) / 2, 0.0, 1.0);
}

double down(double pct) { return std::clamp(-std::log10(pct / 100) / kShareDecades, 0.0, 1.0); }

void add_frame(Markup& html) {
  for (const double pct : {100.0, 30.0, 10.0, 3.0, 1.0}) {
    html.stretched_shape("line class=grid", {{"x2", 1}, {"y1", down(pct)}, {"y2", down(pct)}}, "");
    html.stretched_shape("text class=level x=-8 dy=4", {{"y", down(pct)}}, with_unit(pct, "%"));
  }
  for (const double intensity : {0.01, 0.1, 1.0, 10.0, 100.0}) {
    html.stretched_shape("text dy=22", {{"x", across(intensity)}, {"y", 1}},
                         fmt::format("{}×", intensity));
  }
  html.stretched_shape("line class=roof", {{"y1", 1}, {"x2", across(1)}}, "");
  html.stretched_shape("line class=roof", {{"x1", across(1)}, {"x2", 1}}, "");
}

const char* dot_tag(Limiter limiter) {
  switch (limiter) {
    case Limiter::kCompute:
      return "circle class=compute";
    case Limiter::kMemory:
      return "circle class=memory";
    case Limiter::kLatency:
      return "circle class=latency";
    case Limiter::kUnderfilled:
      return "circle class=underfilled";
    default:
      return "circle class=unknown";
  }
}

void add_dot(Markup& html, const Dot& dot, double share) {
  constexpr double kLeastPct = 1e-3;
  const double compute_pct = std::max(dot.compute_pct, kLeastPct);
  const double intensity = compute_pct / std::max(dot.dram_pct, kLeastPct);
  const Limiter limiter = dot.row->verdict.limiter();
  const std::string words =
      fmt::format("{}: {:.0f}% of the time, {}; arithmetic {:.0f}%, DRAM {:.0f}%",
                  shortened(printable(dot.row->name), 80), 100 * share, name(limiter),
                  dot.compute_pct, dot.dram_pct);
  // Work without arithmetic lies on the lowest line, as far left as its traffic is high.
  const double x = compute_pct < 1 ? across(1 / std::max(dot.dram_pct, 1.0)) : across(intensity);
  html.stretched_shape("svg", {{"x", x}, {"y", down(compute_pct)}}, [&] {
    html.shape(dot_tag(limiter), {{"r", 3 + 17 * std::sqrt(share)}},
               [&] { html.element("title", words); });
  });
}

}  // namespace

void add_roofline_plot(Markup& html, const Trace& trace) {
  std::vector<Dot> dots;
  std::set<Limiter> limiters;
  for (const KernelRow& row : trace.kernels) {
    const Dot dot = dot_of(row);
    if (!known(dot.compute_pct + dot.dram_pct) || dots.size() == kMostDots) continue;
    dots.push_back(dot);
    limiters.insert(row.verdict.limiter());
  }
  if (dots.empty() || !is_positive(trace.kernel_s)) return;
  html.element("h3", "Roofline");
  html.element("p class=quiet",
               "Upwards is a kernel's share of its peak arithmetic, and across its arithmetic for "
               "each byte of DRAM, where 1× fills both at once. DRAM sets the sloping roof. A dot "
               "far below the roof waits, or is held up by a cache; its size shows its time.");
  html.element("figure class='history roofline'", [&] {
    html.element("figcaption", [&] {
      for (const Limiter limiter : limiters) html.chip(limiter, name(limiter));
    });
    html.element("svg class=runs role=img aria-label='Roofline of the kernels'", [&] {
      add_frame(html);
      for (const Dot& dot : dots) add_dot(html, dot, dot.row->seconds / trace.kernel_s);
    });
  });
}

}  // namespace gpuwhy
