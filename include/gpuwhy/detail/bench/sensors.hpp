#pragma once

#include <gpuwhy/bench/results.hpp>
#include <gpuwhy/detail/power_sensor.hpp>
#include <memory>

namespace gpuwhy::bench::internal {

namespace nvml = detail::nvml;

/// What NVML says of one GPU. Without NVML, or for a MIG instance, every reading is missing.
class Sensors {
 public:
  explicit Sensors(const Device& device) {
    unsigned count = 0;
    if (api_.init() == nvml::kSuccess) api_.device_count(&count);
    for (unsigned i = 0; i < count; ++i) {
      nvml::Handle handle = nullptr;
      std::array<char, 96> uuid{};
      if (api_.device(i, &handle) == nvml::kSuccess &&
          api_.uuid(handle, uuid.data(), static_cast<unsigned>(uuid.size())) == nvml::kSuccess &&
          device.uuid == uuid.data())
        handle_ = handle;
    }
  }

  unsigned clock_reasons() const {
    unsigned long long reasons = 0;
    if (handle_ != nullptr) api_.clock_reasons(handle_, &reasons);
    return static_cast<unsigned>(reasons);
  }

  /// This process is among them.
  unsigned process_count() const {
    unsigned count = 0;
    if (handle_ != nullptr) api_.processes(handle_, &count, nullptr);
    return count;
  }

  detail::PowerSensor power() const { return {api_, handle_}; }

  using Snapshot = std::shared_ptr<nvml::OpaqueGpmSample>;

  /// Null without GPM.
  Snapshot snapshot() const {
    nvml::GpmSupport support;
    nvml::GpmSample sample = nullptr;
    if (handle_ == nullptr || api_.gpm_support(handle_, &support) != nvml::kSuccess ||
        support.supported == 0 || api_.gpm_allocate(&sample) != nvml::kSuccess)
      return nullptr;
    const Snapshot held(sample, api_.gpm_free);
    return api_.gpm_sample(handle_, sample) == nvml::kSuccess ? held : nullptr;
  }

  /// The means from `start` until now.
  detail::Counters counters_since(const Snapshot& start) const {
    detail::Counters counters;
    const Snapshot end = snapshot();
    if (!start || !end) return counters;
    const auto pipe = [&](Pipe which) {
      return &counters.pipe_pct[static_cast<std::size_t>(which)];
    };
    double sent = kNotMeasured, received = kNotMeasured;
    const std::vector<std::pair<unsigned, double*>> wanted = {
        {nvml::kGpmEngine, &counters.engine_pct},
        {nvml::kGpmSm, &counters.sm_pct},
        {nvml::kGpmOccupancy, &counters.occupancy_pct},
        {nvml::kGpmDram, &counters.dram_pct},
        {nvml::kGpmTensor, pipe(Pipe::kTensor)},
        {nvml::kGpmFp32, pipe(Pipe::kFp32)},
        {nvml::kGpmFp64, pipe(Pipe::kFp64)},
        {nvml::kGpmFp16, pipe(Pipe::kFp16)},
        {nvml::kGpmInteger, pipe(Pipe::kInteger)},
        {nvml::kGpmPcieTx, &sent},
        {nvml::kGpmPcieRx, &received}};
    const auto query = std::make_unique<nvml::GpmQuery>();
    query->first = start.get();
    query->second = end.get();
    for (const auto& metric : wanted) query->metrics[query->count++].id = metric.first;
    if (api_.gpm_metrics(query.get()) != nvml::kSuccess) return counters;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (query->metrics[i].status == nvml::kSuccess) *wanted[i].second = query->metrics[i].value;
    }
    counters.pcie_mib_s = std::fmax(sent, received);
    // The engine counts only kernels, and utilization copies too.
    nvml::Utilization utilization{};
    if (counters.pcie_mib_s >= 500) api_.utilization(handle_, &utilization);
    counters.busy_pct = std::max(counters.engine_pct, static_cast<double>(utilization.gpu));
    return counters;
  }

 private:
  nvml::Api api_;
  nvml::Handle handle_ = nullptr;
};

}  // namespace gpuwhy::bench::internal
