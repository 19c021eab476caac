// A stand-in libcuda.so.1 for two GPUs, on which every kernel takes a millisecond and does nothing.
// The benchmark library's kernels go to the simulation instead.

#include "standin/cuda.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <set>
#include <thread>

#include "cuda/driver_api.hpp"
#include "standin/simulation.hpp"

namespace {

using namespace gpuwhy::detail::cuda;

constexpr Status kNotInitialised = 3, kNoDevice = 100;

bool initialised = false;
std::uint64_t free_at_ns = 0;
void (*current_observer)(const standin::Work&) = nullptr;

std::uint64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

template <class T>
Status answer(T* out, T value) {
  *out = value;
  return initialised ? kSuccess : kNotInitialised;
}

}  // namespace

void standin::observe(void (*observer)(const Work&)) { current_observer = observer; }

void standin::submit(Work work, std::uint64_t duration_ns) {
  work.start_ns = std::max(now_ns(), free_at_ns);
  work.end_ns = free_at_ns = work.start_ns + duration_ns;
  if (current_observer != nullptr) current_observer(work);
}

// NOLINTBEGIN(misc-use-internal-linkage,readability-identifier-naming): found with dlsym
extern "C" {

Status cuInit(unsigned /*flags*/) {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): as the real driver does
  void* tool = initialised || path == nullptr ? nullptr : dlopen(path, RTLD_NOW);
  if (tool != nullptr) Function<>(tool, {"InitializeInjection"})();
  initialised = true;
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && *visible == 0 ? kNoDevice : kSuccess;
}
Status cuDriverGetVersion(int* version) { return answer(version, 13000); }
Status cuDeviceGetCount(int* count) { return answer(count, initialised ? 2 : 0); }
Status cuDeviceGetUuid_v2(Uuid* uuid, int device) {
  return answer(uuid, {static_cast<unsigned char>(0xa0 + device)});  // As the stand-in NVML's.
}
Status cuDevicePrimaryCtxRetain(Context* context, int /*device*/) { return answer(context, {}); }
Status cuCtxSetCurrent(Context /*context*/) { return kSuccess; }

Status cuModuleGetFunction(const char** kernel, Module /*module*/, const char* name) {
  static std::set<std::string> names;
  return answer(kernel, names.emplace(name).first->c_str());
}

Status cuLaunchKernel(const char* kernel, unsigned blocks, unsigned /*y*/, unsigned /*z*/,
                      unsigned threads, unsigned /*y*/, unsigned /*z*/, unsigned /*shared*/,
                      void* /*stream*/, void** arguments, void** /*extras*/) {
  if (standin::simulate_launch(kernel, blocks, arguments)) return kSuccess;
  standin::submit({.name = kernel, .blocks = blocks, .threads = threads}, 1'000'000);
  return kSuccess;
}

Status cuMemcpyHtoDAsync_v2(Address /*to*/, const void* /*from*/, std::size_t bytes,
                            void* /*stream*/) {
  standin::submit({.kind = gpuwhy::cupti::kCopyActivity, .bytes = bytes}, bytes / 50);
  return kSuccess;
}

Status cuCtxSynchronize() {
  std::this_thread::sleep_for(
      std::chrono::nanoseconds(free_at_ns - std::min(now_ns(), free_at_ns)));
  return standin::simulate_wait();
}
}
// NOLINTEND(misc-use-internal-linkage,readability-identifier-naming)
