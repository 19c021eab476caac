#pragma once

// CUPTI's statuses, and where to find it: it comes with programs and toolkits, not with the driver.

#include <gpuwhy/detail/dynamic_function.hpp>
#include <string>

namespace gpuwhy::cupti {

using Status = int;
inline constexpr Status kSuccess = 0;
inline constexpr Status kNotImplemented = 11;
inline constexpr Status kHardwareBusy = 26;
inline constexpr Status kNotSupported = 27;
inline constexpr Status kNotPermitted = 35;
inline constexpr Status kSlotTaken = 39;
inline constexpr Status kNotPermittedOnVirtualGpu = 40;

template <class... Args>
using Function = detail::DynamicFunction<kNotImplemented, Args...>;

/// Names a library to use before all others.
inline constexpr const char* kPathVariable = "GPUWHY_CUPTI";

struct Library {
  void* handle = nullptr;  ///< Null if none was found. It is never closed.
  std::string path;

  /// CUPTI's own name for a status.
  std::string describe(Status status) const;
};

/// The CUPTI of CUDA 12 or 13 that has the function `needed`, and that a driver of this version
/// (13000 for 13.0) can run. One that the process has loaded or brought along comes first.
Library open_library(int driver_version, const char* needed);

}  // namespace gpuwhy::cupti
