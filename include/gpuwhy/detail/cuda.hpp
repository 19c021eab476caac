#pragma once

// The part of CUDA's driver API that gpuwhy uses, opened at run time.
// tests/cuda/cupti_abi_test.cpp holds these declarations against NVIDIA's headers.

#include <array>
#include <cstddef>
#include <cstdint>
#include <gpuwhy/detail/dynamic_function.hpp>
#include <string>
#include <string_view>

/// What `cudaStream_t` and `CUstream` point to.
struct CUstream_st;  // NOLINT(readability-identifier-naming): NVIDIA's name

namespace gpuwhy::detail::cuda {

using Status = int;
inline constexpr Status kSuccess = 0;
inline constexpr Status kOutOfMemory = 2;
inline constexpr Status kNotFound = 500;
inline constexpr Status kNotReady = 600;

inline constexpr int kAttributeThreadsPerBlock = 1;
inline constexpr int kAttributeSharedBytesPerBlock = 8;
inline constexpr int kAttributeRegistersPerBlock = 12;
inline constexpr int kAttributeClockKhz = 13;
inline constexpr int kAttributeSmCount = 16;
inline constexpr int kAttributeEcc = 32;
inline constexpr int kAttributeMemoryClockKhz = 36;
inline constexpr int kAttributeMemoryBusBits = 37;
inline constexpr int kAttributeL2Bytes = 38;
inline constexpr int kAttributeThreadsPerSm = 39;
inline constexpr int kAttributeMajor = 75;
inline constexpr int kAttributeMinor = 76;
inline constexpr int kAttributeSharedBytesPerSm = 81;
inline constexpr int kAttributeRegistersPerSm = 82;
inline constexpr int kAttributeBlocksPerSm = 106;

inline constexpr int kCaptureThreadLocal = 1;
inline constexpr int kJitOptimisationLevel = 7;
inline constexpr int kJitInputPtx = 1;

using Uuid = std::array<unsigned char, 16>;
using Address = unsigned long long;
using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Linker = struct OpaqueLinker*;
using Kernel = struct OpaqueKernel*;
using Event = struct OpaqueEvent*;
using Graph = struct OpaqueGraph*;
using RunnableGraph = struct OpaqueRunnableGraph*;
using Stream = ::CUstream_st*;

template <class... Args>
using Function = DynamicFunction<kNotFound, Args...>;

struct Api {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);

  Function<unsigned> init{library, {"cuInit"}};
  Function<int*> version{library, {"cuDriverGetVersion"}};
  Function<Status, const char**> error_text{library, {"cuGetErrorString"}};
  Function<int*> device_count{library, {"cuDeviceGetCount"}};
  /// _v2 gives a MIG instance's own.
  Function<Uuid*, int> uuid{library, {"cuDeviceGetUuid_v2", "cuDeviceGetUuid"}};
  Function<int*, int, int> attribute{library, {"cuDeviceGetAttribute"}};
  Function<char*, int, int> name{library, {"cuDeviceGetName"}};
  Function<std::size_t*, int> memory_bytes{library, {"cuDeviceTotalMem_v2"}};

  Function<Context*, int> primary_context{library, {"cuDevicePrimaryCtxRetain"}};
  Function<Context> set_context{library, {"cuCtxSetCurrent"}};
  Function<int*> current_device{library, {"cuCtxGetDevice"}};
  Function<> synchronize{library, {"cuCtxSynchronize"}};
  Function<Module*, const void*> load_module{library, {"cuModuleLoadData"}};
  Function<Module> unload_module{library, {"cuModuleUnload"}};
  Function<Kernel*, Module, const char*> kernel{library, {"cuModuleGetFunction"}};
  Function<unsigned, int*, void**, Linker*> create_linker{library, {"cuLinkCreate_v2"}};
  /// The kind of input, its bytes, its name, and options.
  Function<Linker, int, const void*, std::size_t, const char*, unsigned, int*, void**> add_input{
      library, {"cuLinkAddData_v2"}};
  Function<Linker, void**, std::size_t*> link{library, {"cuLinkComplete"}};
  Function<Linker> destroy_linker{library, {"cuLinkDestroy"}};
  Function<int*, Kernel, int, std::size_t> blocks_per_sm{
      library, {"cuOccupancyMaxActiveBlocksPerMultiprocessor"}};
  /// The grid, the block, shared bytes, the stream, the arguments, and extras.
  Function<Kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
           void**, void**>
      launch{library, {"cuLaunchKernel"}};
  Function<Address*, std::size_t> allocate{library, {"cuMemAlloc_v2"}};
  Function<void**, std::size_t> allocate_pinned{library, {"cuMemAllocHost_v2"}};
  Function<Address, const void*, std::size_t, void*> copy_in{library, {"cuMemcpyHtoDAsync_v2"}};
  Function<void*, Address, std::size_t> copy_out{library, {"cuMemcpyDtoH_v2"}};
  Function<Address, unsigned char, std::size_t, Stream> set_bytes{library, {"cuMemsetD8Async"}};
  Function<Address> release{library, {"cuMemFree_v2"}};
  Function<void*> release_pinned{library, {"cuMemFreeHost"}};

  Function<Stream*, unsigned> create_stream{library, {"cuStreamCreate"}};
  Function<Stream> wait_for_stream{library, {"cuStreamSynchronize"}};
  Function<Stream> destroy_stream{library, {"cuStreamDestroy_v2"}};
  Function<Event*, unsigned> create_event{library, {"cuEventCreate"}};
  Function<Event, Stream> record_event{library, {"cuEventRecord"}};
  Function<Event> wait_for_event{library, {"cuEventSynchronize"}};
  Function<Event> query_event{library, {"cuEventQuery"}};
  Function<float*, Event, Event> elapsed_ms{library, {"cuEventElapsedTime"}};
  Function<Event> destroy_event{library, {"cuEventDestroy_v2"}};

  Function<Stream, int> begin_capture{library, {"cuStreamBeginCapture_v2"}};
  Function<Stream, Graph*> end_capture{library, {"cuStreamEndCapture"}};
  Function<RunnableGraph*, Graph, unsigned long long> instantiate{library,
                                                                  {"cuGraphInstantiateWithFlags"}};
  Function<RunnableGraph, Stream> launch_graph{library, {"cuGraphLaunch"}};
  Function<Graph> destroy_graph{library, {"cuGraphDestroy"}};
  Function<RunnableGraph> destroy_runnable_graph{library, {"cuGraphExecDestroy"}};

  Function<> start_profiler{library, {"cuProfilerStart"}};
  Function<> stop_profiler{library, {"cuProfilerStop"}};

  /// The driver's own words for a status.
  std::string describe(Status status) const {
    const char* text = nullptr;
    error_text(status, &text);
    return text != nullptr ? text : "CUDA error " + std::to_string(status);
  }
};

/// "-5f1c0e2a-...", as it follows "GPU" or "MIG" in NVML's spelling.
inline std::string uuid_digits(const Uuid& uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string spelt;
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) spelt += '-';
    spelt += {kDigits[uuid[i] >> 4], kDigits[uuid[i] & 15]};
  }
  return spelt;
}

inline bool is_same_uuid(std::string_view text, const Uuid& uuid) {
  const std::string digits = uuid_digits(uuid);
  return text.size() >= digits.size() && text.substr(text.size() - digits.size()) == digits;
}

}  // namespace gpuwhy::detail::cuda
