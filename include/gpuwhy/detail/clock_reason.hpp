#pragma once

#include <string>
#include <vector>

/// The bits of NVML's reasons for a lowered clock.
namespace gpuwhy::detail::clock_reason {
inline constexpr unsigned kIdle = 0x1;
inline constexpr unsigned kPowerCap = 0x4;
inline constexpr unsigned kHardwareSlowdown = 0x8;
inline constexpr unsigned kSoftwareThermal = 0x20;
inline constexpr unsigned kHardwareThermal = 0x40;
inline constexpr unsigned kPowerBrake = 0x80;
}  // namespace gpuwhy::detail::clock_reason

namespace gpuwhy::detail {

inline std::vector<std::string> throttle_names(unsigned reasons) {
  namespace bit = clock_reason;
  const bool thermal = (reasons & (bit::kSoftwareThermal | bit::kHardwareThermal)) != 0;
  std::vector<std::string> names;
  if ((reasons & bit::kPowerCap) != 0) names.emplace_back("power");
  if (thermal) names.emplace_back("thermal");
  if ((reasons & bit::kPowerBrake) != 0 || ((reasons & bit::kHardwareSlowdown) != 0 && !thermal))
    names.emplace_back("other");
  return names;
}

}  // namespace gpuwhy::detail
