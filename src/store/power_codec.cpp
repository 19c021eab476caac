#include "store/power_codec.hpp"

#include <utility>

#include "store/varint.hpp"

namespace gpuwhy::store {

std::string encode_fine_power(std::size_t device, const FinePower& points) {
  std::string payload;
  append_varint(payload, device);
  std::int64_t last_ms = 0, last_tenths = 0;
  for (const auto& [time_s, power_w] : points) {
    const std::int64_t ms = std::llround(time_s * 1e3), tenths = std::llround(power_w * 10);
    append_signed(payload, ms - std::exchange(last_ms, ms));
    append_signed(payload, tenths - std::exchange(last_tenths, tenths));
  }
  return payload;
}

bool decode_fine_power(std::string_view payload, std::size_t device_count, RecordingSink& sink) {
  VarintReader reader(payload);
  const std::uint64_t device = reader.next();
  FinePower points;
  for (std::uint64_t ms = 0, tenths = 0; !reader.done();) {
    ms += reader.next_delta();
    tenths += reader.next_delta();
    points.push_back({static_cast<double>(ms) / 1e3, static_cast<double>(tenths) / 10});
    if (points.back().power_w > info(Channel::kPower).most) return false;
  }
  if (reader.failed()) return false;
  if (device < device_count) sink.on_fine_power(device, points);
  return true;
}

}  // namespace gpuwhy::store
