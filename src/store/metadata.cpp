#include "store/metadata.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace gpuwhy::store {
namespace {

using Json = nlohmann::json;

// Each `fields` lists a record's keys once, for both directions.
void fields(SourceRecord& record, auto field) {
  Source& source = record.source;
  field("host", source.host);
  field("driver", source.driver);
  field("cpu_model", source.cpu_model);
  field("cpu_cores", source.cpu_cores);
  field("command", source.command);
  field("slurm_job", source.slurm_job);
  field("slurm_nodes", source.slurm_nodes);
  field("interval_s", source.interval_s);
  field("traced", source.traced);
  field("columns", record.columns);
}

void fields(DeviceRecord& record, auto field) {
  Device& device = record.device;
  field("index", record.index);
  field("id", device.id);
  field("name", device.name);
  field("host", device.host);
  field("uuid", device.uuid);
  field("bus_id", device.bus_id);
  field("parent_uuid", device.parent_uuid);
  field("capability", device.capability);
  field("sm_count", device.sm_count);
  field("max_sm_clock_mhz", device.max_sm_clock_mhz);
  field("power_limit_w", device.power_limit_w);
  field("memory_mib", device.memory_mib);
  field("dram_peak_gb_s", device.dram_peak_gb_s);
  field("pcie_peak_mib_s", device.pcie_peak_mib_s);
}

void fields(ShapeRecord& record, auto field) {
  Shape& shape = record.shape;
  field("index", record.index);
  field("kind", shape.kind);
  field("name", shape.name);
  field("pageable", shape.pageable);
  field("grid", shape.grid);
  field("block", shape.block);
  field("registers", shape.registers);
  field("shared_bytes", shape.shared_bytes);
  field("carveout_bytes", shape.carveout_bytes);
  field("sm_count", shape.sm_count);
}

void fields(Mark& mark, auto field) {
  field("unix_s", mark.unix_s);
  field("name", mark.name);
}

void fields(Ending& ending, auto field) {
  field("exit_status", ending.exit_status);
  field("dropped_events", ending.dropped_events);
}

Json to_value(const auto& value) { return value; }
Json to_value(EventKind kind) { return name(kind); }
Json to_value(const std::optional<int>& value) { return value ? Json(*value) : Json(); }
Json to_value(const std::vector<Column>& columns) {
  Json list = Json::array();
  for (const Column& column : columns) {
    list.push_back(Json::array({column.name, column.steps_per_unit}));
  }
  return list;
}

void from_value(const Json& json, auto& value) { json.get_to(value); }
void from_value(const Json& json, std::optional<int>& value) {
  if (json.is_number_integer()) value = json.get<int>();
}
void from_value(const Json& json, std::size_t& value) {
  value = json.is_number_unsigned() ? json.get<std::size_t>() : SIZE_MAX;
}
void from_value(const Json& json, std::uint32_t& value) {
  value = json.is_number_unsigned() ? json.get<std::uint32_t>() : 0;
}
void from_value(const Json& json, Extent& extent) {
  for (std::size_t i = 0; i < extent.size(); ++i) from_value(json.at(i), extent[i]);
}
void from_value(const Json& json, EventKind& kind) {
  // A kind from a later release is at least work on the GPU.
  const auto* found = std::ranges::find(kEventKindNames, json.get<std::string>());
  kind = found == kEventKindNames.end() ? EventKind::kCopyWithin
                                        : static_cast<EventKind>(found - kEventKindNames.begin());
}
void from_value(const Json& json, std::vector<Column>& columns) {
  for (const Json& pair : json) {
    columns.push_back({pair.at(0).get<std::string>(), pair.at(1).get<double>()});
  }
}

std::string write(auto record, Json json = Json::object()) {
  fields(record, [&](const char* key, const auto& value) { json[key] = to_value(value); });
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

bool read(std::string_view payload, auto& record) {
  try {
    const Json json = Json::parse(payload);
    fields(record, [&](const char* key, auto& value) {
      const auto found = json.find(key);
      if (found != json.end() && !found->is_null()) from_value(*found, value);
    });
    return json.is_object();
  } catch (const Json::exception&) {
    return false;
  }
}

}  // namespace

std::string encode(const SourceRecord& record) {
  return write(record, Json::object({{"written_by", "gpuwhy " GPUWHY_VERSION}}));
}
std::string encode(const DeviceRecord& record) { return write(record); }
std::string encode(const ShapeRecord& record) { return write(record); }
std::string encode(const Mark& mark) { return write(mark); }
std::string encode(const Ending& ending) { return write(ending); }

bool decode(std::string_view payload, SourceRecord& record) { return read(payload, record); }
bool decode(std::string_view payload, DeviceRecord& record) { return read(payload, record); }
bool decode(std::string_view payload, ShapeRecord& record) { return read(payload, record); }
bool decode(std::string_view payload, Mark& mark) { return read(payload, mark); }
bool decode(std::string_view payload, Ending& ending) { return read(payload, ending); }

}  // namespace gpuwhy::store
