#pragma once

/// The bits of NVML's reasons for a lowered clock.
namespace gpuwhy::detail::clock_reason {
inline constexpr unsigned kIdle = 0x1;
inline constexpr unsigned kPowerCap = 0x4;
inline constexpr unsigned kHardwareSlowdown = 0x8;
inline constexpr unsigned kSoftwareThermal = 0x20;
inline constexpr unsigned kHardwareThermal = 0x40;
inline constexpr unsigned kPowerBrake = 0x80;
}  // namespace gpuwhy::detail::clock_reason
