#pragma once

// The payload of a samples chunk: each sample holds what changed since its device's previous one.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/recording.hpp"

namespace gpuwhy::store {

/// A stored column: the file names its own, so that releases can add channels.
struct Column {
  std::string name;
  double steps_per_unit = 1;
};

inline constexpr std::size_t kMostColumns = 64;  // One bit each in a sample's mask.

/// The columns that this release writes.
std::vector<Column> current_columns();

class SampleEncoder {
 public:
  void add(std::size_t device, const Sample& sample);
  std::size_t size() const { return payload_.size(); }

  /// The payload so far. The next one starts afresh, so each chunk can be read alone.
  std::string take();

 private:
  std::string payload_;
  std::int64_t previous_us_ = 0;
  std::vector<std::array<std::int64_t, kSampledChannelCount + 1>> previous_codes_;
};

class SampleDecoder {
 public:
  explicit SampleDecoder(const std::vector<Column>& columns);

  /// Sends the samples of devices below `device_count` to `sink`; false if the payload is invalid.
  bool decode(std::string_view payload, std::size_t device_count, RecordingSink& sink);

 private:
  struct Target {
    std::optional<Channel> channel;
    bool is_energy = false;
    double unit_per_step = 1;
  };
  struct DeviceState {
    std::size_t chunk = 0;
    std::array<std::uint64_t, kMostColumns> codes{};
    Sample sample;
  };

  static void store(const Target& target, std::uint64_t code, Sample& sample);

  std::vector<Target> targets_;
  std::vector<DeviceState> states_;
  std::size_t chunk_ = 0;
};

}  // namespace gpuwhy::store
