#include "import/log_builder.hpp"

#include <fmt/format.h>

#include "model/error.hpp"

namespace gpuwhy {

LogBuilder::LogBuilder(std::string_view format, bool dated, const ImportOptions& options,
                       RecordingSink& sink)
    : options_(options), sink_(sink) {
  sink.on_source({.format = std::string(format), .dated = dated});
}

std::size_t LogBuilder::device_of(const Row& row, std::size_t position) {
  std::string numbered;
  std::string_view key = !row.index.empty()    ? row.index
                         : !row.bus_id.empty() ? row.bus_id
                                               : row.uuid;
  if (key.empty()) key = numbered = std::to_string(position);

  // Rows come in sweeps, so the search starts at the GPU after the latest one.
  for (std::size_t tried = 0; tried < gpus_.size(); ++tried) {
    latest_ = latest_ + 1 == gpus_.size() ? 0 : latest_ + 1;
    if (gpus_[latest_].key == key) return latest_;
  }
  if (gpus_.size() == kMostDevices) {
    throw InputError(
        fmt::format("names more than {} GPUs. Split it into one file a node.", kMostDevices));
  }
  latest_ = gpus_.size();
  gpus_.push_back({.key = std::string(key)});
  describe(latest_, row);
  return latest_;
}

void LogBuilder::describe(std::size_t index, const Row& row) {
  Device& device = gpus_[index].device;
  device.id = !row.index.empty() || !row.bus_id.empty() ? gpus_[index].key : std::to_string(index);
  device.name = row.name.empty() ? options_.gpu_name : row.name;
  device.uuid = row.uuid;
  device.bus_id = row.bus_id;
  device.max_sm_clock_mhz = row.max_sm_clock_mhz;
  device.memory_mib = row.memory_total_mib;
  sink_.on_device(index, device);
}

void LogBuilder::add(std::size_t device, Sample& sample) {
  Gpu& gpu = gpus_[device];
  sample.unix_s = known(sample.unix_s) ? forward_time(gpu, sample.unix_s)
                                       : static_cast<double>(gpu.samples) * options_.interval_s;
  ++gpu.samples;
  sink_.on_sample(device, sample);
}

double LogBuilder::forward_time(Gpu& gpu, double stamp_s) {
  const double step_s = stamp_s + gpu.shift_s - gpu.previous_s;
  if (step_s < -2) {
    clock_went_back_ = true;
    gpu.shift_s += gpu.spacing_s - step_s;
  } else if (step_s < 0) {
    return gpu.previous_s;
  } else if (step_s > 0) {
    // The shortest recent step, so that a gap is never taken for the spacing.
    gpu.spacing_s = gpu.spacing_s > 0 ? std::min(step_s, 2 * gpu.spacing_s) : step_s;
  }
  return gpu.previous_s = stamp_s + gpu.shift_s;
}

void LogBuilder::finish() {
  if (gpus_.empty() && skipped_rows_ == 0) {
    throw InputError("has a header but no samples. Let the logger run for longer.");
  }
  if (gpus_.empty()) {
    throw InputError(fmt::format(
        "has no samples: none of its {} rows fits the header. Each needs one cell a column, and "
        "times like 2026/01/31 23:59:59.",
        skipped_rows_));
  }
  if (clock_went_back_) {
    sink_.on_warning(
        "The log's clock goes backwards; later samples were moved to follow the earlier ones. If "
        "that is daylight saving, set TZ to the zone in which the log was written.");
  }
  sink_.on_end({.skipped_rows = skipped_rows_});
}

}  // namespace gpuwhy
