#include "store/sample_codec.hpp"

#include <bit>
#include <utility>

#include "store/varint.hpp"

namespace gpuwhy::store {
namespace {

constexpr std::string_view kEnergyColumn = "energy_counter_j";
constexpr double kEnergyStepsPerJoule = 1000;

// Code 0 is a missing reading.
std::int64_t code_of(double value, double steps_per_unit) {
  return value >= 0 ? std::llround(value * steps_per_unit) + 1 : 0;
}

}  // namespace

std::vector<Column> current_columns() {
  static_assert(kSampledChannelCount < kMostColumns);
  std::vector<Column> columns;
  columns.reserve(kSampledChannelCount + 1);
  for (const ChannelInfo& channel : kSampledChannels) {
    columns.push_back({std::string(channel.name), static_cast<double>(channel.steps_per_unit)});
  }
  columns.push_back({std::string(kEnergyColumn), kEnergyStepsPerJoule});
  return columns;
}

void SampleEncoder::add(std::size_t device, const Sample& sample) {
  if (device >= previous_codes_.size()) previous_codes_.resize(device + 1);
  auto& previous = previous_codes_[device];
  auto codes = previous;
  for (std::size_t i = 0; i < kSampledChannelCount; ++i) {
    codes[i] = code_of(sample.readings.values[i], kChannels[i].steps_per_unit);
  }
  codes.back() = code_of(sample.energy_counter_j, kEnergyStepsPerJoule);

  std::uint64_t changed = 0;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] != previous[i]) changed |= std::uint64_t{1} << i;
  }
  const std::int64_t time_us = std::llround(sample.unix_s * 1e6);
  append_varint(payload_, device);
  append_signed(payload_, time_us - std::exchange(previous_us_, time_us));
  append_varint(payload_, changed);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] != previous[i]) append_signed(payload_, codes[i] - previous[i]);
  }
  previous = codes;
}

std::string SampleEncoder::take() {
  previous_us_ = 0;
  previous_codes_.clear();
  return std::exchange(payload_, {});
}

SampleDecoder::SampleDecoder(const std::vector<Column>& columns) : targets_(kMostColumns) {
  for (std::size_t i = 0; i < columns.size() && i < kMostColumns; ++i) {
    targets_[i] = {channel_named(columns[i].name), columns[i].name == kEnergyColumn,
                   1 / columns[i].steps_per_unit};
  }
}

void SampleDecoder::store(const Target& target, std::uint64_t code, Sample& sample) {
  // A missing reading comes out negative, which `set` refuses.
  const double value =
      static_cast<double>(static_cast<std::int64_t>(code - 1)) * target.unit_per_step;
  if (target.channel) {
    sample.readings[*target.channel] = kMissing;
    sample.readings.set(*target.channel, value);
  } else if (target.is_energy) {
    sample.energy_counter_j = value >= 0 ? value : kMissing;
  }
}

bool SampleDecoder::decode(std::string_view payload, std::size_t device_count,
                           RecordingSink& sink) {
  ++chunk_;
  std::uint64_t time_us = 0;
  for (VarintReader reader(payload); !reader.done();) {
    const std::uint64_t device = reader.next();
    if (device >= kMostDevices) return false;
    if (device >= states_.size()) states_.resize(device + 1);
    DeviceState& state = states_[device];
    if (state.chunk != chunk_) state = {.chunk = chunk_};

    time_us += reader.next_delta();
    state.sample.unix_s = static_cast<double>(static_cast<std::int64_t>(time_us)) / 1e6;
    for (std::uint64_t changed = reader.next(); changed != 0; changed &= changed - 1) {
      const int column = std::countr_zero(changed);
      state.codes[column] += reader.next_delta();
      store(targets_[column], state.codes[column], state.sample);
    }
    if (reader.failed()) return false;
    if (device < device_count) sink.on_sample(device, state.sample);
  }
  return true;
}

}  // namespace gpuwhy::store
