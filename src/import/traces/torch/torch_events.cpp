#include "import/traces/torch/torch_events.hpp"

#include <cstdlib>

#include "base/text.hpp"
#include "import/traces/torch/operator_demand.hpp"
#include "import/traces/torch/operator_inputs.hpp"
#include "import/traces/torch/python_names.hpp"
#include "model/element_bytes.hpp"

namespace gpuwhy {
namespace {

using TorchKey = std::pair<std::string_view, std::string TorchFields::*>;

constexpr auto kTorchKeys = std::to_array<TorchKey>({
    {"ph", &TorchFields::phase},
    {"cat", &TorchFields::category},
    {"name", &TorchFields::name},
    {"ts", &TorchFields::start_us},
    {"dur", &TorchFields::duration_us},
    {"pid", &TorchFields::process},
    {"tid", &TorchFields::thread},
    {"device", &TorchFields::device},
    {"stream", &TorchFields::stream},
    {"correlation", &TorchFields::correlation},
    {"bytes", &TorchFields::bytes},
    {"grid", &TorchFields::grid},
    {"block", &TorchFields::block},
    {"registers per thread", &TorchFields::registers},
    {"shared memory", &TorchFields::shared_bytes},
    {"blocks per SM", &TorchFields::blocks_per_sm},
    {"id", &TorchFields::id},
    {"totalGlobalMem", &TorchFields::memory_bytes},
    {"computeMajor", &TorchFields::major},
    {"computeMinor", &TorchFields::minor},
    {"numSms", &TorchFields::sm_count},
    {"Process Group Name", &TorchFields::group_name},
    {"Process Group Ranks", &TorchFields::group_ranks},
    {"In msg nelems", &TorchFields::elements_in},
    {"Out msg nelems", &TorchFields::elements_out},
    {"dtype", &TorchFields::type},
    {"Sequence number", &TorchFields::sequence},
    {"Input Dims", &TorchFields::input_sizes},
    {"Input Strides", &TorchFields::input_strides},
    {"Input type", &TorchFields::input_types},
    {"Concrete Inputs", &TorchFields::input_values},
    {"rank", &TorchFields::rank},
    {"world_size", &TorchFields::world_size},
    // As in 2021.
    {"major", &TorchFields::major},
    {"minor", &TorchFields::minor},
    {"multiProcessorCount", &TorchFields::sm_count},
});

/// A trace has millions of keys, and most are told apart by their lengths alone.
std::vector<std::vector<TorchKey>> keys_by_length() {
  std::vector<std::vector<TorchKey>> keys;
  for (const TorchKey& key : kTorchKeys) {
    keys.resize(std::max(keys.size(), key.first.size() + 1));
    keys[key.first.size()].push_back(key);
  }
  return keys;
}

std::uint32_t count_in(const std::string& text) { return count_or_zero(parse_number(text)); }

TraceBuilder::Span span_of(const TorchFields& fields) {
  return {1000 * exact_number(fields.start_us), 1000 * exact_number(fields.duration_us)};
}

/// Of a copy, or of one rank's part in a collective.
double bytes_in(const TorchFields& fields) {
  if (fields.type.empty()) return parse_number(fields.bytes);
  return element_bytes(fields.type) *
         std::min(parse_number(fields.elements_in), parse_number(fields.elements_out));
}

/// The "pid" of a kernel or a copy is its GPU's number, so its process is not known.
const std::string& device_id(const TorchFields& fields) {
  return fields.device.empty() ? fields.process : fields.device;
}

/// Some traces describe no GPU, but the profiler has divided each grid by the number of SMs.
void learn_sm_count(const TorchFields& fields, Device& device) {
  if (known(device.sm_count)) return;
  const double sms = volume(extent_in(fields.grid)) / parse_number(fields.blocks_per_sm);
  if (is_between(sms, 1, 1000) && std::abs(sms - std::round(sms)) < 0.01)
    device.sm_count = std::round(sms);
}

void add_gpu_work(const TorchFields& fields, const Shape& shape, TraceBuilder& trace) {
  const Event event{.bytes = bytes_or_zero(bytes_in(fields)),
                    .stream = count_in(fields.stream),
                    .correlation = count_in(fields.correlation)};
  if (!trace.add(device_id(fields), shape, span_of(fields), event)) trace.skip_row();
}

std::optional<HostEventKind> host_kind_of(const std::string& category) {
  if (category == "cuda_runtime" || category == "cuda_driver" || category == "runtime")
    return HostEventKind::kCall;
  if (category == "cpu_op" || category == "operator") return HostEventKind::kOperator;
  if (category == "user_annotation") return HostEventKind::kRange;
  return std::nullopt;
}

/// "512×768, 50257×768", for products. Other operators' sizes would only multiply the stacks.
std::string product_inputs(const TorchFields& fields) {
  if (!fields.name.ends_with("mm") && !has_any(fields.name, {"::linear", "::matmul", "::conv"}))
    return "";
  const std::string tensors = replaced(fields.input_sizes, "|", ";");
  std::string words;
  for (std::string_view tensor : split(tensors, ';')) {
    if (tensor.starts_with(',')) tensor.remove_prefix(1);
    if (!tensor.empty()) words += (words.empty() ? "" : ", ") + replaced(tensor, ",", "×");
  }
  return words;
}

void add_host_event(const TorchFields& fields, HostEventKind kind, TraceBuilder& trace) {
  ProfiledEvent event{{.kind = kind,
                       .process = count_in(fields.process),
                       .thread = count_in(fields.thread),
                       .correlation = count_in(fields.correlation)}};
  if (!fields.sequence.empty() && !fields.sequence.starts_with('-'))
    event.sequence = count_in(fields.sequence);
  if (!fields.input_sizes.empty()) event.inputs = trace.name(product_inputs(fields));
  const OperatorDemand demand = demand_of(fields);
  event.bytes = bytes_or_zero(demand.bytes);
  event.flops = demand.flops;
  event.is_causal = demand.is_causal;
  event.is_of_lists = demand.is_of_lists;
  event.axes = static_cast<std::uint8_t>(demand.axes);
  event.tensors = static_cast<std::uint8_t>(demand.tensors);
  trace.add(fields.name, span_of(fields), event);
}

void add_python_call(const TorchFields& fields, TraceBuilder& trace) {
  const PythonName name = python_name(fields.name);
  trace.add(span_of(fields), {.process = count_in(fields.process),
                              .thread = count_in(fields.thread),
                              .file = trace.name(name.file),
                              .function = trace.name(name.function),
                              .as_callee = trace.name(name.as_callee)});
}

}  // namespace

std::string* TorchFields::unset_field(std::string_view key) {
  static const std::vector<std::vector<TorchKey>> keys = keys_by_length();
  if (key.size() >= keys.size()) return nullptr;
  for (const auto& [known_key, field] : keys[key.size()]) {
    if (known_key.front() != key.front() || known_key != key) continue;
    return (this->*field).empty() ? &(this->*field) : nullptr;
  }
  return nullptr;
}

void TorchFields::clear() {
  for (const auto& [key, field] : kTorchKeys) (this->*field).clear();
}

long double exact_number(const std::string& text) {
  return known(parse_number(text)) ? std::strtold(text.c_str(), nullptr) : kMissing;
}

void add_torch_event(const TorchFields& fields, TraceBuilder& trace) {
  if (fields.phase != "X") return;
  const std::string category = lowercase(fields.category);
  if (category == "kernel") {
    learn_sm_count(fields, trace.device(device_id(fields)));
    add_gpu_work(fields,
                 {.grid = extent_in(fields.grid),
                  .block = extent_in(fields.block),
                  .registers = count_in(fields.registers),
                  .shared_bytes = count_in(fields.shared_bytes),
                  .name = fields.name,
                  .communicator = fields.group_name + fields.group_ranks},
                 trace);
  } else if (category == "gpu_memcpy" || category == "gpu_memset" || category == "memcpy" ||
             category == "memset") {
    add_gpu_work(fields, copy_shape(fields.name), trace);
  } else if (const auto kind = host_kind_of(category); kind && trace.wants_host_events()) {
    add_host_event(fields, *kind, trace);
  } else if (category == "python_function" && trace.wants_host_events()) {
    add_python_call(fields, trace);
  }
}

void add_torch_device(const TorchFields& fields, TraceBuilder& trace) {
  Device& device = trace.device(fields.id);
  device.name = fields.name;
  device.capability = parse_number(fields.major) + parse_number(fields.minor) / 10;
  if (const std::uint32_t sm_count = count_in(fields.sm_count)) device.sm_count = sm_count;
  device.memory_mib = parse_number(fields.memory_bytes) / (1 << 20);
}

void add_torch_job(const TorchFields& fields, TraceBuilder& trace) {
  const double rank = parse_number(fields.rank);
  if (is_between(rank, 0, 1e9)) trace.set_rank(static_cast<int>(rank));
  const double size = parse_number(fields.world_size);
  if (is_between(size, 1, 1e9)) trace.set_job_size(static_cast<int>(size));
}

}  // namespace gpuwhy
