#include "store/sample_codec.hpp"

#include <bit>
#include <utility>

namespace gpuwhy::store {
namespace {

constexpr std::string_view kEnergyColumn = "energy_counter_j";
constexpr double kEnergyStepsPerJoule = 1000;

void append_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void append_signed(std::string& out, std::int64_t value) {
  append_varint(out,
                static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63));
}

// Code 0 is a missing reading.
std::int64_t code_of(double value, double steps_per_unit) {
  return value >= 0 ? std::llround(value * steps_per_unit) + 1 : 0;
}

class VarintReader {
 public:
  explicit VarintReader(std::string_view bytes) : at_(bytes.begin()), end_(bytes.end()) {}

  bool done() const { return at_ == end_; }
  bool failed() const { return failed_; }

  std::uint64_t next() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && at_ != end_; shift += 7) {
      const auto byte = static_cast<unsigned char>(*at_++);
      value |= static_cast<std::uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    failed_ = true;
    return 0;
  }

  /// A signed difference, as the unsigned number that adds it.
  std::uint64_t next_delta() {
    const std::uint64_t value = next();
    return value >> 1 ^ (0 - (value & 1));
  }

 private:
  std::string_view::const_iterator at_, end_;
  bool failed_ = false;
};

}  // namespace

std::vector<Column> current_columns() {
  static_assert(kChannelCount < kMostColumns);
  std::vector<Column> columns;
  columns.reserve(kChannelCount + 1);
  for (const ChannelInfo& channel : kChannels) {
    columns.push_back({std::string(channel.name), static_cast<double>(channel.steps_per_unit)});
  }
  columns.push_back({std::string(kEnergyColumn), kEnergyStepsPerJoule});
  return columns;
}

void SampleEncoder::add(std::size_t device, const Sample& sample) {
  if (device >= previous_codes_.size()) previous_codes_.resize(device + 1);
  auto& previous = previous_codes_[device];
  auto codes = previous;
  for (std::size_t i = 0; i < kChannelCount; ++i) {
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
