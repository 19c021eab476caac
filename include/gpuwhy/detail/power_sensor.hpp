#pragma once

// The ways in which NVML gives a card's power.

#include <chrono>
#include <gpuwhy/detail/nvml.hpp>
#include <gpuwhy/detail/power.hpp>

namespace gpuwhy::detail {

inline double unix_now_s() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// With a null card, every reading is missing.
class PowerSensor {
 public:
  PowerSensor(const nvml::Api& api, nvml::Handle card) : api_(api), card_(card) {}

  double instant_w() const {
    nvml::FieldValue field{};
    field.field = nvml::kFieldPowerInstant;
    const bool read = card_ != nullptr && api_.fields(card_, 1, &field) == nvml::kSuccess &&
                      field.status == nvml::kSuccess;
    return read ? field.value.as_unsigned / 1e3 : Figure().value;
  }

  /// From Ampere on, the mean of the last second.
  double average_w() const {
    unsigned mw = 0;
    const bool read = card_ != nullptr && api_.power_mw(card_, &mw) == nvml::kSuccess;
    return read ? mw / 1e3 : Figure().value;
  }

  /// Takes 3 ms.
  double counter_j() const {
    unsigned long long mj = 0;
    const bool read = card_ != nullptr && api_.energy_mj(card_, &mj) == nvml::kSuccess;
    return read ? static_cast<double>(mj) / 1e3 : Figure().value;
  }

  /// The driver's 20 ms samples since the last call, in order, on the clock that reads `now_s`.
  /// The driver keeps 2.4 s of them, and a call takes 0.7 ms.
  std::vector<PowerPoint> new_samples(double now_s) {
    if (card_ == nullptr) return {};
    std::vector<nvml::TimedValue> values(1024);
    unsigned type = 0;
    auto count = static_cast<unsigned>(values.size());
    const double clock_s = unix_now_s();
    if (api_.samples(card_, nvml::kPowerSamples, seen_us_, &type, &count, values.data()) !=
            nvml::kSuccess ||
        type != nvml::kValueUnsigned || count > values.size())
      return {};
    values.resize(count);
    // NOLINTNEXTLINE(modernize-use-ranges): users compile this as C++17
    std::sort(values.begin(), values.end(),
              [](const auto& a, const auto& b) { return a.unix_us < b.unix_us; });
    std::vector<PowerPoint> points;
    for (const nvml::TimedValue& value : values) {
      if (value.unix_us <= seen_us_) continue;
      seen_us_ = value.unix_us;
      const double age_s = clock_s - static_cast<double>(value.unix_us) / 1e6;
      // Stamps from another clock than the host's cannot be placed.
      if (age_s > -0.1 && age_s < 60 && value.value.as_unsigned < 10'000'000)
        points.push_back({now_s - age_s, value.value.as_unsigned / 1e3});
    }
    return points;
  }

 private:
  const nvml::Api& api_;
  nvml::Handle card_;
  unsigned long long seen_us_ = 0;
};

/// The power of steady work, by the finest way that the card has.
class SteadyMeter {
 public:
  explicit SteadyMeter(const PowerSensor& sensor)
      : sensor_(sensor),
        has_instant_(!std::isnan(sensor.instant_w())),
        has_samples_(!sensor_.new_samples(unix_now_s()).empty()) {}

  /// How long the work must have run before `start`, for the sensor to have caught up.
  double lag_s() const { return !has_instant_ ? 1.2 : has_samples_ ? 0.15 : 0.35; }

  /// The same for work that the power cap may slow, which takes longer.
  double settle_s() const { return std::max(lag_s(), 0.35); }

  void start() { start_s_ = drained_s_ = unix_now_s(); }

  /// To be called at least ten times a second.
  void poll() {
    const double now_s = unix_now_s();
    const double power_w = has_instant_ ? sensor_.instant_w() : sensor_.average_w();
    if (!std::isnan(power_w)) polled_.push_back({now_s, power_w});
    if (now_s - drained_s_ > 1) drain(now_s);
  }

  /// Of all readings since `start`. More may follow.
  Figure finish() {
    const double end_s = unix_now_s();
    poll();
    drain(end_s);
    const bool is_fine = static_cast<double>(samples_.size()) > (end_s - start_s_) / 0.06;
    return steady_power(is_fine ? samples_ : polled_, start_s_, end_s + 1);
  }

 private:
  void drain(double now_s) {
    for (const PowerPoint& point : sensor_.new_samples(unix_now_s())) {
      if (point.time_s >= start_s_) samples_.push_back(point);
    }
    drained_s_ = now_s;
  }

  PowerSensor sensor_;
  bool has_instant_, has_samples_;
  double start_s_ = 0, drained_s_ = 0;
  std::vector<PowerPoint> polled_, samples_;
};

}  // namespace gpuwhy::detail
