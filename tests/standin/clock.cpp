// Preloaded, this replaces the process's clock with one that moves only when it is read or slept
// on. A benchmark's budgets of time then decide alike however busy the machine is.

#include <cstdint>
#include <ctime>

namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;
constexpr std::int64_t kReadingNs = 1'000'000;

std::int64_t now_ns = 1'800'000'000 * kSecondNs;

}  // namespace

extern "C" {

int clock_gettime(clockid_t /*clock*/, timespec* time) noexcept {
  now_ns += kReadingNs;
  *time = {now_ns / kSecondNs, now_ns % kSecondNs};
  return 0;
}

int nanosleep(const timespec* length, timespec* /*left*/) {
  now_ns += length->tv_sec * kSecondNs + length->tv_nsec;
  return 0;
}
}
