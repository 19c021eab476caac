#include "report/losses.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/ranks.hpp"
#include "report/words/line_names.hpp"
#include "report/words/loss_words.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostLossesInText = 3;
constexpr std::size_t kPlaceColumns = 86;

/// In JSON, in the order of `FoundBy`. A program without steps has null.
constexpr auto kFoundByNames =
    std::to_array<std::string_view>({"repetition", "ranges", "marks", ""});

std::string why_and_what(const advice::Loss& loss, const advice::Losses& losses,
                         const Steps& steps) {
  return loss_evidence(loss, steps) + " " + loss_advice(loss, losses.framework, steps);
}

/// Of the products, by their operators' sizes. Only a profiler's trace has those.
void write_flop_rate(JsonWriter& json, const Trace* trace) {
  const bool is_known = trace != nullptr && trace->spans_steps && trace->roofline.flops > 0;
  json.key("tflop_s").number(is_known ? trace->roofline.tflop_s(trace->span_s) : kMissing, 3);
  json.key("peak_pct")
      .number(is_known ? 100 * trace->roofline.compute_s / trace->span_s : kMissing, 1);
}

void write_steps(JsonWriter& json, const Steps& steps, const advice::Losses& losses) {
  const Loop& loop = steps.loop;
  json.key("count").number(loop.count, 0);
  json.key("mean_ms").number(loop.mean_ns / 1e6, 4);
  json.key("median_ms").number(loop.median_ns / 1e6, 4);
  json.key("p95_ms").number(loop.p95_ns / 1e6, 4);
  json.key("energy_j").number(steps.energy_j, 3);
  write_found_by(json, loop.found_by);
  write_rank_number(json, steps.device.rank);
  json.key("saving_pct").number(100 * losses.total_saving, 1);
  json.key("replay_error_pct").number(100 * loop.replay_error, 2);
  json.key("profiler_cost_pct").number(loop.is_profiled ? 100 * loop.tracing_share : kMissing, 1);
  write_split(json, loop.split);
}

std::string_view cause_name(const advice::Loss& loss) {
  if (loss.cure == advice::Cure::kShareWorkEvenly) return "uneven_work";
  if (loss.cure == advice::Cure::kCheckGpu) return "slow_gpu";
  return loss.cure == advice::Cure::kEvenOutSteps ? "in_turn" : name(loss.kind);
}

void write_loss(JsonWriter& json, const advice::Loss& loss, advice::Framework framework,
                const Steps& steps) {
  const Code& code = steps.loop.code;
  json.key("kind").text(name(shown_kind(loss)));
  json.key("cause").text(cause_name(loss));
  write_place(json, code.line(loss.frame));
  json.key("source").text_or_null(trim(code.line(loss.frame).source));
  json.key("calls").text_or_null(code.line(loss.frame).callee);
  const SourceLine operation = operation_of(loss, code);
  json.key("operator").text_or_null(operation.operation);
  json.key("input_sizes").text_or_null(operation.inputs);
  json.key("stack").objects(code.frames(loss.stack),
                            [&](StackId frame) { write_place(json, code.line(frame)); });
  json.key("ranks");
  if (const std::vector<int> ranks = ranks_at_fault(loss, steps); ranks.empty()) {
    json.null();
  } else {
    json.array([&] {
      for (const int rank : ranks) json.integer(rank);
    });
  }
  write_saving(json, loss.saving);
  json.key("method").text(loss.is_modelled() ? "model" : "replay");
  json.key("evidence").text(loss_evidence(loss, steps));
  json.key("advice").text(loss_advice(loss, framework, steps));
}

void write_line_cost(JsonWriter& json, const LineCost& cost, const Code& code) {
  write_place(json, code.line(cost.frame));
  json.key("calls").text_or_null(code.line(cost.frame).callee);
  json.key("gpu_ms").number(cost.gpu_ns / 1e6, 4);
  json.key("host_ms").number(cost.host_ns / 1e6, 4);
  json.key("gpu_waited_ms").number(cost.gpu_waited_ns / 1e6, 4);
  json.key("launches").number(cost.launches, 2);
  json.key("energy_j").number(cost.energy_j, 4);
}

}  // namespace

void add_losses(Page& page, const Steps& steps, const advice::Losses& losses) {
  page.paragraph(steps_title(steps), "");
  page.paragraph(losses_headline(steps, losses));
  std::vector<Page::Row> rows = {{{"Saves", kDim}, {"Where and why", kDim}}};
  const std::size_t shown = std::min(losses.found.size(), kMostLossesInText);
  for (const advice::Loss& loss : std::span(losses.found).first(shown)) {
    const std::string place = loss_place(loss, steps);
    rows.push_back({{saving_words(loss.saving), "1;33"}, {shortened(place, kPlaceColumns), "1"}});
    rows.push_back({{""}, {why_and_what(loss, losses, steps)}});
  }
  if (losses.found.size() > shown) {
    rows.push_back(
        {{""}, {fmt::format("{} more; see --html or --json", losses.found.size() - shown), kDim}});
  }
  page.space();
  if (shown > 0) page.table(std::move(rows), 1);
  page.space();
  page.paragraph("Time:", split_words(steps.loop.split) + ".");
  if (steps.loop.is_profiled && shown > 0) page.paragraph(profiled_words(steps.loop));
  page.space();
}

void add_losses(Markup& html, const Steps& steps, const advice::Losses& losses) {
  const auto cells = [&](const advice::Loss& loss) {
    const SourceLine line = steps.loop.code.line(loss.frame);
    html.element("td", saving_words(loss.saving));
    html.element("td class=prose", [&] {
      html.element("b",
                   loss_owner(loss, steps) + (is_of_code(loss) ? brief_place(line) + " " : ""));
      html.element("code", brief_source(line));
      html.prose("div", why_and_what(loss, losses, steps));
    });
  };
  html.element("article id=losses", [&] {
    html.element("p class=quiet", steps_title(steps));
    html.element("h1", losses_headline(steps, losses));
    if (losses.found.empty()) return;
    html.table({"Saves", "Where and why"}, [&] {
      for (const advice::Loss& loss : losses.found) html.element("tr", [&] { cells(loss); });
    });
    if (steps.loop.is_profiled) html.prose("p class=quiet", profiled_words(steps.loop));
  });
}

void write_found_by(JsonWriter& json, FoundBy found_by) {
  json.key("found_by").text_or_null(kFoundByNames[static_cast<std::size_t>(found_by)]);
}

void write_split(JsonWriter& json, const Split& split) {
  json.key("split_ms").object([&] {
    json.key("compute").number(split.compute_ns / 1e6, 4);
    json.key("copy").number(split.copy_ns / 1e6, 4);
    json.key("communication").number(split.communication_ns / 1e6, 4);
    json.key("host").number(split.host_ns / 1e6, 4);
  });
}

void write_place(JsonWriter& json, const SourceLine& line) {
  json.key("file").text_or_null(line.file);
  json.key("line").number(line.line > 0 ? static_cast<double>(line.line) : kMissing, 0);
  json.key("function").text_or_null(line.function);
}

void write_saving(JsonWriter& json, const advice::StepSaving& saving) {
  json.key("saving_pct").number(100 * saving.likely, 1);
  json.key("low_pct").number(100 * saving.low, 1);
  json.key("high_pct").number(100 * saving.high, 1);
}

void write_losses(JsonWriter& json, const Findings& findings) {
  if (!findings.steps) {
    json.key("steps").null();
    for (const char* key : {"losses", "lines"}) json.key(key).array([] {});
    return;
  }
  const Steps& steps = *findings.steps;
  const advice::Losses losses = advice::find_losses(steps);
  json.key("steps").object([&] {
    write_steps(json, steps, losses);
    write_flop_rate(json, findings.gpus[steps.gpu].trace.get());
  });
  json.key("losses").objects(losses.found, [&](const advice::Loss& loss) {
    write_loss(json, loss, losses.framework, steps);
  });
  json.key("lines").objects(steps.loop.lines, [&](const LineCost& cost) {
    write_line_cost(json, cost, steps.loop.code);
  });
}

}  // namespace gpuwhy
