#pragma once

// Results in version 1.0.0 of NVBench's JSON layout, for the scripts that read it.

#include <gpuwhy/detail/bench/json.hpp>

namespace gpuwhy::bench::internal {

/// One figure of a row, as NVBench keeps them: seconds, bytes and fractions.
struct Summary {
  std::string tag, name, hint;
  double value;
  bool shown = false;
};

/// What NVBench does not measure.
inline std::vector<Summary> write_back_summaries(const Row& row, const Device& device) {
  const Timing& timing = row.timing;
  const double drained = row.bytes_s(timing.drained_s()),
               sustained = row.bytes_s(timing.sustained_s);
  return {
      {"gpuwhy/kernel/time", "Clean Start", "duration", timing.kernel_s.median, true},
      {"gpuwhy/write_back/time", "Write-back", "duration", timing.write_back_s.median, true},
      {"gpuwhy/write_back/bytes", "Left in L2", "bytes",
       timing.left_bytes.known() ? std::max(timing.left_bytes.median, 0.0) : kNotMeasured, true},
      {"gpuwhy/drained/bytes_per_second", "Drained BW", "byte_rate", drained, true},
      {"gpuwhy/drained/utilization", "Drained BWUtil", "percentage",
       drained / device.dram_peak_bytes_s, true},
      {"gpuwhy/sustained/time", "Sustained", "duration", timing.sustained_s.median},
      {"gpuwhy/sustained/bytes_per_second", "Sustained BW", "byte_rate", sustained, true}};
}

inline std::vector<Summary> summaries_of(const Row& row, const Device& device) {
  const Timing& timing = row.timing;
  const Spread& spread = timing.kernel_spread_s;
  const std::string time = "nv/cold/time/gpu/";
  const double range = spread.upper_quartile - spread.lower_quartile;
  const double bytes_s = row.bytes_s(timing.drained_s());
  const auto count = [](const Estimate& of) {
    return of.known() ? static_cast<double>(of.samples) : kNotMeasured;
  };
  std::vector<Summary> summaries = {
      {"nv/cold/sample_size", "Samples", "sample_size", count(timing.kernel_s), true},
      {"nv/cold/walltime", "Walltime", "duration", timing.wall_s},
      {time + "min", "Min GPU Time", "duration", spread.least},
      {time + "max", "Max GPU Time", "duration", spread.most},
      {time + "mean", "GPU Time", "duration", spread.mean, true},
      {time + "stdev/absolute", "Noise", "duration", spread.deviation},
      {time + "stdev/relative", "Noise", "percentage", spread.deviation / spread.mean, true},
      {time + "q1", "Q1 GPU Time", "duration", spread.lower_quartile},
      {time + "median", "Median GPU Time", "duration",
       std::fmin(std::fmax(timing.kernel_s.median, spread.lower_quartile), spread.upper_quartile)},
      {time + "q3", "Q3 GPU Time", "duration", spread.upper_quartile},
      {time + "iqr/absolute", "IQR", "duration", range},
      {time + "iqr/relative", "Rel IQR", "percentage", range / timing.kernel_s.median},
      {"nv/cold/bw/item_rate", "Elem/s", "item_rate", row.elements_s(), true},
      {"nv/cold/bw/global/bytes_per_second", "GlobalMem BW", "byte_rate", bytes_s, true},
      {"nv/cold/bw/global/utilization", "BWUtil", "percentage", bytes_s / device.dram_peak_bytes_s,
       true},
      {"nv/cold/sm_clock_rate/mean", "Clock Rate", "frequency", timing.sm_clock_mhz * 1e6},
      {"nv/cold/sm_clock_rate/scaling/percent", "Clock Scaling", "percentage",
       timing.sm_clock_mhz / device.sm_clock_mhz},
      {"nv/batch/sample_size", "Samples", "sample_size", count(timing.hot_s), true},
      {"nv/batch/time/gpu/mean", "Batch GPU", "duration", timing.hot_s.median, true}};
  if (row.read_bytes > 0)
    summaries.push_back({"nv/gmem/reads/Read", "Read", "bytes", row.read_bytes});
  if (row.written_bytes > 0)
    summaries.push_back({"nv/gmem/writes/Written", "Written", "bytes", row.written_bytes});
  for (const Summary& summary : write_back_summaries(row, device)) summaries.push_back(summary);
  for (const Counter& counter : row.counters)
    summaries.push_back({"gpuwhy/counter/" + counter.name, counter.name,
                         counter.is_rate ? "item_rate" : "", row.shown(counter), true});
  summaries.erase(std::remove_if(summaries.begin(), summaries.end(),
                                 [](const Summary& s) { return !std::isfinite(s.value); }),
                  summaries.end());
  return summaries;
}

inline bool is_count(const Summary& summary) {
  return summary.hint == "sample_size" || summary.hint == "bytes";
}

inline Json named_value(const std::string& name, const char* type, const std::string& value) {
  return Json::object({{"name", name}, {"type", type}, {"value", value}});
}

inline Json summary_json(const Summary& summary) {
  const Json value = is_count(summary) ? named_value("value", "int64", fixed(summary.value, 0))
                                       : named_value("value", "float64", digits(summary.value));
  Json::Members members = {{"tag", summary.tag},
                           {"name", summary.name},
                           {"description", summary.name},
                           {"hint", summary.hint},
                           {"data", Json::array(std::vector{value})}};
  if (!summary.shown) members.emplace_back("hide", "Hidden by default.");
  return Json::object(members);
}

inline const char* nvbench_type(AxisKind kind) {
  return is_integral(kind) ? "int64" : kind == AxisKind::kFloat ? "float64" : "string";
}

inline Json nvbench_axis(const Axis& axis) {
  const bool powers = axis.kind == AxisKind::kPowerOfTwo, types = axis.kind == AxisKind::kType;
  const auto element = [&](const std::string& value) {
    return Json::object(
        {{"input_string", powers ? exponent_of(value) : value},
         {"description", powers ? shown_value(axis, value) + " = " + value : ""},
         {types ? "is_active" : "value", types ? Json(true) : value_json(axis, value)}});
  };
  return Json::object({{"name", axis.name},
                       {"type", types ? "type" : nvbench_type(axis.kind)},
                       {"flags", powers ? "pow2" : ""},
                       {"values", Json::array(axis.values, element)}});
}

inline Json nvbench_state(const Table& table, const Row& row, const Device& device) {
  std::vector<Json> values;
  std::size_t types_index = 0;
  for (std::size_t i = 0; i < table.axes.size(); ++i) {
    const Axis& axis = table.axes[i];
    values.push_back(named_value(axis.name, nvbench_type(axis.kind), row.values[i]));
    const auto place =
        std::find(axis.values.begin(), axis.values.end(), row.values[i]) - axis.values.begin();
    if (axis.kind == AxisKind::kType)
      types_index = types_index * axis.values.size() + static_cast<std::size_t>(place);
  }
  const bool done = row.status == Status::kDone;
  Json::Members members = {
      {"name",
       listed({"Device=" + std::to_string(row.device), settings_text(table.axes, row)}, " ")},
      {"device", row.device},
      {"type_config_index", types_index},
      {"axis_values", values.empty() ? Json() : Json::array(values)},
      {"summaries", done ? Json::array(summaries_of(row, device), summary_json) : Json()},
      {"is_skipped", !done}};
  if (!done)
    members.emplace_back("skip_reason",
                         (row.status == Status::kFailed ? "Unexpected error: " : "") + row.reason);
  return Json::object(members);
}

inline Json nvbench_device(const Device& device) {
  const auto whole = [](double value) {
    return Json::number(std::isfinite(value) ? fixed(value, 0) : "0");
  };
  const int version = 100 * device.major + 10 * device.minor;
  return Json::object({{"id", device.id},
                       {"name", device.name},
                       {"sm_version", version},
                       {"ptx_version", version},
                       {"sm_default_clock_rate", whole(device.sm_clock_mhz * 1e6)},
                       {"number_of_sms", device.sm_count},
                       {"max_blocks_per_sm", device.blocks_per_sm},
                       {"max_threads_per_sm", device.threads_per_sm},
                       {"max_threads_per_block", device.threads_per_block},
                       {"registers_per_sm", device.registers_per_sm},
                       {"registers_per_block", device.registers_per_block},
                       {"global_memory_size", device.memory_bytes},
                       {"global_memory_bus_peak_clock_rate", whole(device.memory_clock_mhz * 1e6)},
                       {"global_memory_bus_width", device.memory_bus_bits},
                       {"global_memory_bus_bandwidth", whole(device.dram_peak_bytes_s)},
                       {"l2_cache_size", device.l2_bytes},
                       {"shared_memory_per_sm", device.shared_bytes_per_sm},
                       {"shared_memory_per_block", device.shared_bytes_per_block},
                       {"ecc_state", device.ecc}});
}

inline std::string nvbench_json(const Results& results) {
  std::size_t index = 0;
  const auto table_json = [&](const Table& table) {
    std::vector<int> devices;
    for (const Row& row : table.rows) {
      if (std::count(devices.begin(), devices.end(), row.device) == 0)
        devices.push_back(row.device);
    }
    const auto state = [&](const Row& row) {
      return nvbench_state(table, row, results.device(row.device));
    };
    return Json::object(
        {{"name", table.name},
         {"index", index++},
         {"devices", Json::array(devices)},
         {"axes", table.axes.empty() ? Json() : Json::array(table.axes, nvbench_axis)},
         {"states", Json::array(table.rows, state)}});
  };
  const Json layout = Json::object({{"major", 1}, {"minor", 0}, {"patch", 0}, {"string", "1.0.0"}});
  const Json version = Json::object({{"json", layout}, {"gpuwhy", kVersion}});
  return Json::object({{"meta", Json::object({{"argv", Json::array(results.command)},
                                              {"version", version}})},
                       {"devices", Json::array(results.devices, nvbench_device)},
                       {"benchmarks", Json::array(results.tables, table_json)}})
             .text() +
         "\n";
}

}  // namespace gpuwhy::bench::internal
