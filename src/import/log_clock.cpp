#include "import/log_clock.hpp"

#include <chrono>
#include <ctime>

#include "model/text.hpp"

namespace gpuwhy {
namespace {

constexpr int kDayS = 86'400;

/// The value of a few digits, or -1.
int digits(std::string_view text) {
  int value = 0;
  for (const char c : text) {
    if (!is_digit(c)) return -1;
    value = value * 10 + (c - '0');
  }
  return value;
}

std::optional<std::int64_t> day_number(std::string_view date) {
  const bool separated =
      date.size() == 10 && (date[4] == '/' || date[4] == '-') && date[7] == date[4];
  if (!separated && date.size() != 8) return std::nullopt;
  const int year = digits(date.substr(0, 4));
  const int month = digits(date.substr(separated ? 5 : 4, 2));
  const int day = digits(date.substr(separated ? 8 : 6, 2));
  if (year < 0 || month < 0 || day < 0) return std::nullopt;
  const auto civil = std::chrono::year(year) / month / day;
  if (!civil.ok()) return std::nullopt;
  return std::chrono::sys_days(civil).time_since_epoch().count();
}

double seconds_of_day(std::string_view time) {
  if (time.size() < 8 || time[2] != ':' || time[5] != ':') return kMissing;
  const int hour = digits(time.substr(0, 2));
  const int minute = digits(time.substr(3, 2));
  const int second = digits(time.substr(6, 2));
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60) {
    return kMissing;
  }
  double fraction = 0;
  if (time.size() > 8) {
    const std::string_view decimals = time.substr(9);
    if (time[8] != '.' || decimals.size() > 9 || digits(decimals) < 0) return kMissing;
    double scale = 1;
    for (std::size_t i = 0; i < decimals.size(); ++i) scale *= 10;
    fraction = digits(decimals) / scale;
  }
  return hour * 3600 + minute * 60 + second + fraction;
}

std::time_t zone_offset_s(std::time_t unix_s) {
  std::tm local{};
  localtime_r(&unix_s, &local);
  return local.tm_gmtoff;
}

}  // namespace

LogClock::LogClock() { tzset(); }

double LogClock::read_stamp(std::string_view stamp) {
  if (stamp.size() < 11 || (stamp[10] != ' ' && stamp[10] != 'T')) return kMissing;
  return read(stamp.substr(0, 10), stamp.substr(11));
}

double LogClock::read(std::string_view date, std::string_view time) {
  if (date != date_) {
    date_ = date;
    day_ = day_number(date);
  }
  const double seconds = seconds_of_day(time);
  if (!day_ || !known(seconds)) return kMissing;
  return to_unix_s(static_cast<double>(*day_ * kDayS) + seconds);
}

double LogClock::read_time_of_day(std::string_view time) {
  double seconds = seconds_of_day(time);
  if (!known(seconds)) return kMissing;
  if (known(previous_s_)) {
    // The first such time of day that is not before the previous one, allowing for a set clock.
    seconds += kDayS * std::ceil((previous_s_ - 7200 - seconds) / kDayS);
  }
  return previous_s_ = seconds;
}

double LogClock::to_unix_s(double local_s) {
  if (const auto minute = static_cast<std::int64_t>(local_s / 60); minute != minute_) {
    minute_ = minute;
    const std::time_t local = minute * 60;
    const std::time_t before = zone_offset_s(local - kDayS);
    const std::time_t after = zone_offset_s(local + kDayS);
    const bool before_fits = zone_offset_s(local - before) == before;
    const bool after_fits = zone_offset_s(local - after) == after;
    first_offset_s_ = static_cast<double>(before_fits || !after_fits ? before : after);
    second_offset_s_ = after_fits ? static_cast<double>(after) : first_offset_s_;
  }
  // When daylight saving ends an hour comes twice; the second pass is the one that looks backwards.
  const double first = local_s - first_offset_s_;
  return previous_s_ = first < previous_s_ - 60 ? local_s - second_offset_s_ : first;
}

}  // namespace gpuwhy
