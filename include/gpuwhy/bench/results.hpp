#pragma once

// What a run found. A figure that was not measured is NaN.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <gpuwhy/detail/counter_rules.hpp>
#include <gpuwhy/limiter.hpp>
#include <optional>
#include <string>
#include <vector>

namespace gpuwhy::bench {

using detail::kNotMeasured;

/// A median and its 95% confidence interval.
struct Estimate {
  double median = kNotMeasured;
  double low = kNotMeasured;
  double high = kNotMeasured;
  std::size_t samples = 0;

  bool known() const { return !std::isnan(median); }
  double half_width() const { return (high - low) / 2; }
};

/// Of single samples.
struct Spread {
  double least = kNotMeasured;
  double lower_quartile = kNotMeasured;
  double upper_quartile = kNotMeasured;
  double most = kNotMeasured;
  double mean = kNotMeasured;
  double deviation = kNotMeasured;
};

/// The measurements of one call of the work.
struct Timing {
  Estimate kernel_s;  ///< From a cold, clean cache, until its last kernel ends.
  Spread kernel_spread_s;
  Estimate left_bytes;     ///< Written, but still only in L2 by then. Noise can make it negative.
  Estimate write_back_s;   ///< What DRAM needs for those.
  Estimate sustained_s;    ///< Amid other traffic like its own, with none of its data cached.
  Estimate hot_s;          ///< Back to back, so helped by the cache.
  Estimate dirty_start_s;  ///< After a memset flush, as NVBench measures.
  double sm_clock_mhz = kNotMeasured;
  unsigned clock_reasons = 0;  ///< NVML's bits.
  double wall_s = kNotMeasured;
  std::vector<std::string> warnings;

  /// Until the output is in DRAM.
  Estimate drained_s() const {
    if (!write_back_s.known()) return {};
    const double median = kernel_s.median + std::max(write_back_s.median, 0.0);
    const double half = std::hypot(kernel_s.half_width(), write_back_s.half_width());
    return {median, median - half, median + half, kernel_s.samples};
  }
};

struct Device {
  int id = 0;  ///< CUDA's ordinal.
  std::string name;
  std::string uuid;
  int major = 0, minor = 0;  ///< The compute capability.
  int sm_count = 0;
  std::size_t l2_bytes = 0;
  std::size_t memory_bytes = 0;
  double sm_clock_mhz = kNotMeasured;  ///< As rated.
  double memory_clock_mhz = kNotMeasured;
  int memory_bus_bits = 0;
  double dram_peak_bytes_s = kNotMeasured;
  int blocks_per_sm = 0, threads_per_sm = 0, threads_per_block = 0;
  int registers_per_sm = 0, registers_per_block = 0;
  int shared_bytes_per_sm = 0, shared_bytes_per_block = 0;
  bool ecc = false;
  double sweep_bytes_s = kNotMeasured;  ///< The rate at which write-back is charged.
  double sweep_overcharge =
      kNotMeasured;  ///< 1.25: a dirty byte delays a sweep as 1.25 more would.
};

enum class AxisKind : unsigned char { kInteger, kPowerOfTwo, kFloat, kString, kType };

/// Numbers are held as their decimal text; a power of two as its value, not its exponent.
struct Axis {
  std::string name;
  AxisKind kind = AxisKind::kInteger;
  std::vector<std::string> values;
};

/// A user's own figure.
struct Counter {
  std::string name;
  double value = kNotMeasured;
  bool is_rate = false;        ///< The value is for one call, and is shown for a second.
  double peak = kNotMeasured;  ///< For a second.
};

/// What --why adds.
struct Explanation {
  Verdict verdict;
  std::string evidence;
  double power_w = kNotMeasured;
  double energy_j = kNotMeasured;        ///< Of one call.
  double energy_error_j = kNotMeasured;  ///< Half its 95% interval, without the sensor's bias.
};

enum class Status : unsigned char { kDone, kSkipped, kFailed };

/// One combination of axis values on one GPU.
struct Row {
  int device = 0;
  std::vector<std::string> values;  ///< One for each axis.
  Status status = Status::kDone;
  std::string reason;  ///< Why it was skipped, or failed.
  double elements = 0;
  double read_bytes = 0;
  double written_bytes = 0;
  std::vector<Counter> counters;
  Timing timing;
  std::optional<Explanation> why;

  /// The declared bytes over `time`; NaN if none were declared.
  double bytes_s(const Estimate& time) const {
    return read_bytes + written_bytes > 0 ? (read_bytes + written_bytes) / time.median
                                          : kNotMeasured;
  }
  double elements_s() const {
    return elements > 0 ? elements / timing.kernel_s.median : kNotMeasured;
  }
  double shown(const Counter& counter) const {
    return counter.is_rate ? counter.value / timing.kernel_s.median : counter.value;
  }
};

/// One benchmark's rows.
struct Table {
  std::string name;
  std::vector<Axis> axes;
  std::vector<Row> rows;
};

struct Results {
  std::vector<std::string> command;
  std::vector<Device> devices;
  std::vector<Table> tables;
  std::vector<std::string> warnings;
  bool complete = false;      ///< Every row was tried.
  bool from_nvbench = false;  ///< Kernel times are means, taken after a memset flush.

  const Device& device(int id) const {
    static const Device unknown;
    const auto found = std::find_if(devices.begin(), devices.end(),
                                    [&](const Device& device) { return device.id == id; });
    return found == devices.end() ? unknown : *found;
  }
};

}  // namespace gpuwhy::bench
