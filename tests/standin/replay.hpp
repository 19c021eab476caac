#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace standin {

/// The columns of a .nvml.csv file, in order. NVLink's two are optional.
enum Column : std::size_t {
  kUnixS,
  kPowerMw,
  kPowerInstantMw,
  kMemoryPowerMw,
  kEnergyMj,
  kSmClock,
  kMemoryClock,
  kTemperature,
  kUtilization,
  kMemoryUtilization,
  kMemoryBytes,
  kReasons,
  kEngine,
  kSm,
  kOccupancy,
  kInteger,
  kTensor,
  kDram,
  kFp64,
  kFp32,
  kFp16,
  kPcieTx,
  kPcieRx,
  kNvlinkTx,
  kNvlinkRx,
  kColumnCount,
};

/// Raw NVML readings as a function of the seconds since the first one. The last row lasts for ever.
class Replay {
 public:
  /// With no path, an H100 that multiplies BF16 matrices at its power cap.
  explicit Replay(const std::string& path) {
    std::ifstream file(path);
    std::string line;
    for (std::getline(file, line); std::getline(file, line);) {
      std::istringstream cells(line);
      Row& row = rows_.emplace_back();
      std::string cell;
      for (std::size_t i = 0; i < kColumnCount && std::getline(cells, cell, ','); ++i) {
        row[i] = std::strtod(cell.c_str(), nullptr);
      }
    }
    if (rows_.empty()) {
      rows_.push_back({0,  698e3, 698e3, 90e3, 1e9, 1373, 2619, 60, 99, 33, 4e9, 4,
                       99, 96,    14,    1,    93,  26,   0,    0,  0,  5,  13});
    }
  }

  /// The latest reading at `time_s`.
  double at(Column column, double time_s) const {
    const Row& row = rows_[std::max<std::size_t>(rows_until(time_s), 1) - 1];
    const double overrun_s = std::max(time_s - time_of(rows_.back()), 0.0);
    return row[column] + (column == kEnergyMj ? overrun_s * row[kPowerMw] : 0);
  }

  /// The mean between two times of a counter, whose every row covers the time since the one before.
  double mean(Column column, double from_s, double to_s) const {
    double sum = 0;
    for (std::size_t i = rows_until(from_s); true; ++i) {
      const double start_s = i == 0 ? from_s : std::max(from_s, time_of(rows_[i - 1]));
      const double end_s = i == rows_.size() ? to_s : std::min(to_s, time_of(rows_[i]));
      sum += rows_[std::min(i, rows_.size() - 1)][column] * (end_s - start_s);
      if (end_s >= to_s) return sum / (to_s - from_s);
    }
  }

 private:
  using Row = std::array<double, kColumnCount>;

  double time_of(const Row& row) const { return row[kUnixS] - rows_.front()[kUnixS]; }

  std::size_t rows_until(double time_s) const {
    const auto before = [&](const Row& row) { return time_of(row) <= time_s; };
    return std::ranges::partition_point(rows_, before) - rows_.begin();
  }

  std::vector<Row> rows_;
};

}  // namespace standin
