#include "report/json.hpp"
#include "report/kernels/table.hpp"
#include "report/words/advice.hpp"
#include "report/words/kernel_words.hpp"
#include "trace/counters/headroom.hpp"

namespace gpuwhy {
namespace {

/// Its rates are for `seconds`.
void write_roofline(JsonWriter& json, const Roofline& roofline, double seconds) {
  json.key("roofline");
  if (roofline.seconds <= 0) {
    json.null();
    return;
  }
  json.object([&] {
    json.key("time_us").number(1e6 * roofline.seconds, 3);
    json.key("flops").number(roofline.flops, 0);
    json.key("bytes").number(roofline.bytes, 0);
    json.key("tflop_s").number(roofline.tflop_s(seconds), 3);
    json.key("compute_pct").number(100 * roofline.compute_s / seconds, 1);
    json.key("memory_pct").number(100 * roofline.memory_s / seconds, 1);
    json.key("issue_pct")
        .number(roofline.issue_s > 0 ? 100 * roofline.issue_s / seconds : kMissing, 1);
  });
}

void write_counter_values(JsonWriter& json, std::string_view key, const CounterValues& values) {
  json.key(key).object([&] {
    for (std::size_t i = 0; i < kCounterCount; ++i)
      json.key(kCounters[i].name).number(values.values[i], 1);
  });
}

void write_counted(JsonWriter& json, const std::optional<Counted>& counted) {
  if (!counted) {
    for (const char* key : {"nearest_limit", "sampled_us", "counters", "counter_errors"})
      json.key(key).null();
    return;
  }
  const auto unit = static_cast<std::size_t>(nearest_limit(counted->means).unit);
  json.key("nearest_limit").text(kCounters[unit].name);
  json.key("sampled_us").number(1e6 * counted->sampled_s, 1);
  write_counter_values(json, "counters", counted->means);
  write_counter_values(json, "counter_errors", counted->errors);
}

void write_grid(JsonWriter& json, const Shape& shape) {
  for (const auto& [key, sizes] :
       {std::pair("grid", shape.grid), std::pair("block", shape.block)}) {
    if (known(volume(sizes))) {
      json.key(key).numbers(sizes, 0, std::identity());
    } else {
      json.key(key).null();
    }
  }
}

void write_group(JsonWriter& json, GroupKey key, const Trace& trace) {
  const LaunchGroup& group = trace.groups.at(key);
  write_grid(json, trace.shape(key.shape));
  json.key("calls").integer(group.calls);
  json.key("time_us").number(1e6 * group.seconds, 3);
  json.key("power_w").number(group.power_w, 1);
  write_counted(json, group.counted);
}

void write_row(JsonWriter& json, const KernelRow& row, const Trace& trace) {
  const Shape& shape = trace.shape(row.shape);
  const Profile profile = row.profile.value_or(Profile{});
  json.key("name").text(row.name);
  json.key("full_name").text(shape.name);
  json.key("calls").integer(row.calls);
  json.key("time_us").number(1e6 * row.seconds, 3);
  json.key("share_pct").number(100 * row.seconds / trace.kernel_s, 2);
  json.key("median_gap_us").number(1e6 * row.median_gap_s, 1);
  write_grid(json, shape);
  json.key("blocks").number(row.fit.blocks, 0);
  json.key("least_blocks").number(row.least_blocks, 0);
  json.key("most_blocks").number(row.most_blocks, 0);
  json.key("sms").number(row.fit.sm_count, 0);
  json.key("blocks_to_fill").number(row.fit.blocks_to_fill(), 0);
  json.key("waves").number(row.fit.waves(), 3);
  json.key("tail_pct").number(100 * row.fit.tail_share(), 1);
  json.key("registers").number(shape.registers > 0 ? double{1} * shape.registers : kMissing, 0);
  json.key("shared_bytes")
      .number(shape.registers > 0 ? double{1} * shape.shared_bytes : kMissing, 0);
  json.key("occupancy_pct").number(row.fit.occupancy_pct, 2);
  json.key("occupancy_cap").text_or_null(name(row.fit.cap));
  json.key("compute_pct").number(profile.compute_pct, 2);
  json.key("memory_pct").number(profile.memory_pct, 2);
  json.key("dram_pct").number(profile.readings[Channel::kDram], 2);
  write_roofline(json, row.roofline, row.roofline.seconds);
  write_counted(json, row.counted);
  json.key("headroom_pct").number(100 * headroom_share(row), 1);
  json.key("step_gain_ms").number(1e3 * row.step_gain_s, 4);
  json.key("energy_j").number(row.energy_j, 4);
  json.key("groups").objects(row.groups, [&](GroupKey key) { write_group(json, key, trace); });
  write_verdict(json, row.verdict);
  json.key("evidence").text(kernel_evidence(row));
  json.key("advice").text(remedy_words(advice::for_kernel(row)));
}

}  // namespace

void write_kernels(JsonWriter& json, const Trace* trace) {
  const Trace none;
  const Trace& found = trace != nullptr ? *trace : none;
  const auto totals = [&] {
    json.key("launches").integer(found.launches);
    json.key("copies_and_sets").integer(found.copies_and_sets);
    json.key("kernel_time_us").number(1e6 * found.kernel_s, 3);
    const double events_span_s = found.span_s - found.margins_s;
    json.key("span_us").number(found.in_windows ? kMissing : 1e6 * events_span_s, 3);
    json.key("busy_us").number(1e6 * found.busy_s, 3);
    json.key("median_gap_us").number(1e6 * found.median_gap_s, 1);
    write_roofline(json, found.roofline, found.span_s);
  };
  if (trace == nullptr) {
    json.key("trace").null();
  } else {
    json.key("trace").object(totals);
  }
  json.key("kernels").objects(found.kernels,
                              [&](const KernelRow& row) { write_row(json, row, found); });
  json.key("copies").objects(found.copies, [&](const CopyRow& row) {
    json.key("kind").text(name(row.kind));
    json.key("pageable").boolean(row.pageable);
    json.key("calls").integer(row.calls);
    json.key("time_us").number(1e6 * row.seconds, 3);
    json.key("bytes").number(row.bytes, 0);
    json.key("energy_j").number(row.energy_j, 4);
  });
}

}  // namespace gpuwhy
