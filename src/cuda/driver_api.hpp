#pragma once

// The part of CUDA's driver API that gpuwhy uses, opened at run time.
// tests/cuda/cupti_abi_test.cpp holds these declarations against NVIDIA's headers.

#include <array>
#include <cstddef>
#include <cstdint>
#include <gpuwhy/detail/dynamic_function.hpp>
#include <string>

namespace gpuwhy::cuda {

using Status = int;
inline constexpr Status kSuccess = 0;
inline constexpr Status kNotFound = 500;

inline constexpr int kAttributeSmCount = 16;

using Uuid = std::array<unsigned char, 16>;
using Address = unsigned long long;
using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Kernel = struct OpaqueKernel*;

template <class... Args>
using Function = detail::DynamicFunction<kNotFound, Args...>;

struct Api {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);

  Function<unsigned> init{library, {"cuInit"}};
  Function<int*> version{library, {"cuDriverGetVersion"}};
  Function<Status, const char**> error_text{library, {"cuGetErrorString"}};
  Function<int*> device_count{library, {"cuDeviceGetCount"}};
  /// _v2 gives a MIG instance's own.
  Function<Uuid*, int> uuid{library, {"cuDeviceGetUuid_v2", "cuDeviceGetUuid"}};
  Function<int*, int, int> attribute{library, {"cuDeviceGetAttribute"}};

  Function<Context*, int> primary_context{library, {"cuDevicePrimaryCtxRetain"}};
  Function<Context> set_context{library, {"cuCtxSetCurrent"}};
  Function<> synchronize{library, {"cuCtxSynchronize"}};
  Function<Module*, const void*> load_module{library, {"cuModuleLoadData"}};
  Function<Kernel*, Module, const char*> kernel{library, {"cuModuleGetFunction"}};
  /// The grid, the block, shared bytes, the stream, the arguments, and extras.
  Function<Kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
           void**, void**>
      launch{library, {"cuLaunchKernel"}};
  Function<Address*, std::size_t> allocate{library, {"cuMemAlloc_v2"}};
  Function<void**, std::size_t> allocate_pinned{library, {"cuMemAllocHost_v2"}};
  Function<Address, const void*, std::size_t, void*> copy_in{library, {"cuMemcpyHtoDAsync_v2"}};

  /// The driver's own words for a status.
  std::string describe(Status status) const {
    const char* text = nullptr;
    error_text(status, &text);
    return text != nullptr ? text : "CUDA error " + std::to_string(status);
  }
};

/// Whether NVML's "GPU-5f1c0e2a-..." or "MIG-..." spells these bytes.
inline bool is_same_uuid(std::string_view text, const Uuid& uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string spelt;
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) spelt += '-';
    spelt += {kDigits[uuid[i] >> 4], kDigits[uuid[i] & 15]};
  }
  return text.ends_with(spelt);
}

}  // namespace gpuwhy::cuda
