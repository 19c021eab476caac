#include "standin/simulation.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <gpuwhy/detail/bench/gate.hpp>
#include <list>
#include <random>
#include <unordered_map>
#include <utility>

#include "standin/settings.hpp"

namespace {

using namespace gpuwhy::detail::cuda;
using gpuwhy::bench::internal::Gate;
using standin::Range;
using standin::setting;

constexpr Status kIllegalAddress = 700, kCaptureBroken = 901;
constexpr std::size_t kL2Bytes = 96 << 20, kMemoryBytes = std::size_t{32} << 30;
constexpr double kDramBytesS = 1.72e12, kL2BytesS = 3.117e12;
constexpr double kLaunchS = 2.1e-6, kEventS = 0.7e-6;
constexpr double kTurnaround = 1.33;  // What a write costs DRAM between reads.

/// Least recently used lines go first, and so do the oldest dirty ones once too much is dirty.
class Cache {
 public:
  double dram_read = 0, dram_written = 0;

  void touch(Range range, bool write) {
    for (std::size_t done = 0; done < range.bytes; done += kLineBytes)
      touch_line(range.address + done, std::min(kLineBytes, range.bytes - done), write);
  }

 private:
  static constexpr std::size_t kLineBytes = 1 << 20;
  struct Line {
    std::uint64_t address;
    std::size_t bytes;
    bool dirty;
  };

  void touch_line(std::uint64_t address, std::size_t bytes, bool write) {
    Line line{address, bytes, write};
    if (const auto found = places_.find(address); found != places_.end()) {
      line.dirty |= found->second->dirty;
      line.bytes = std::max(bytes, found->second->bytes);
      remove(found->second);
    } else if (!write) {
      dram_read += static_cast<double>(bytes);
    }
    places_[address] = lines_.insert(lines_.end(), line);
    held_ += line.bytes;
    dirty_ += line.dirty ? line.bytes : 0;
    for (auto old = lines_.begin(); dirty_ > most_dirty_; ++old) clean(*old);
    while (held_ > kL2Bytes) {
      clean(lines_.front());
      remove(lines_.begin());
    }
  }

  void clean(Line& line) {
    if (!std::exchange(line.dirty, false)) return;
    dirty_ -= line.bytes;
    dram_written += static_cast<double>(line.bytes);
  }

  void remove(std::list<Line>::iterator line) {
    held_ -= line->bytes;
    dirty_ -= line->dirty ? line->bytes : 0;
    places_.erase(line->address);
    lines_.erase(line);
  }

  std::list<Line> lines_;
  std::unordered_map<std::uint64_t, std::list<Line>::iterator> places_;
  std::size_t held_ = 0, dirty_ = 0;
  std::size_t most_dirty_ = static_cast<std::size_t>(setting("dirty_mb", 62) * 1e6);
};

struct Launch {
  Range read, other_read, written;
  double busy_s;
};
using Launches = std::vector<Launch>;

struct Simulation {
  Cache cache;
  double now_s = 1;
  std::mt19937 random{static_cast<unsigned>(setting("seed", 1))};
  std::normal_distribution<double> normal;
  double noise = setting("noise", 1), mhz = setting("mhz", 2407);
  /// Only for processes that the one with the id `test` did not start itself.
  double forked_s = getppid() == setting("test", getppid()) ? 0 : 1e-6 * setting("forked_us", 0);
  std::uint64_t next_address = std::uint64_t{1} << 40;
  std::unordered_map<Address, std::size_t> allocations;
  std::size_t allocated = 0;
  std::optional<Launches> capture;
  bool capture_broken = false;
  Gate::Shared* gate = nullptr;
  std::uint32_t ticket = 0;
  Status status = kSuccess;

  void run(const Launch& launch, double launch_s = kLaunchS) {
    if (capture) {
      capture->push_back(launch);
      return;
    }
    cache.dram_read = cache.dram_written = 0;
    cache.touch(launch.read, false);
    cache.touch(launch.other_read, false);
    cache.touch(launch.written, true);
    const double dram_bytes = cache.dram_read + cache.dram_written +
                              (kTurnaround - 1) * std::min(cache.dram_read, cache.dram_written);
    const auto moved =
        static_cast<double>(launch.read.bytes + launch.other_read.bytes + launch.written.bytes);
    const double work_s = std::max({dram_bytes / kDramBytesS, moved / kL2BytesS, launch.busy_s});
    now_s += launch_s + forked_s + work_s + noise * normal(random) * (0.05e-6 + 0.001 * work_s);
  }
};

Simulation& gpu() {
  static Simulation simulation;
  return simulation;
}

template <class T>
T argument(void** arguments, int index) {
  return *static_cast<T*>(arguments[index]);
}

template <class T>
Status answer(T* out, T value) {
  *out = value;
  return gpu().status;
}

}  // namespace

void standin::simulate(Range read, Range written, double busy_s) {
  gpu().run({read, {}, written, busy_s});
}

void standin::simulate_fault() { gpu().status = kIllegalAddress; }

bool standin::simulate_launch(std::string_view kernel, unsigned blocks, void** arguments) {
  if (kernel == "gpuwhy_gate") {
    auto* gate = argument<Gate::Shared*>(arguments, 0);
    if (std::exchange(gpu().gate, gate) != gate) gpu().ticket = 0;
    gpu().ticket = std::max(gpu().ticket, argument<std::uint32_t>(arguments, 1));
    *argument<Gate::Stamp*>(arguments, 3) = {
        static_cast<std::uint64_t>(gpu().now_s * 1e9),
        static_cast<std::uint64_t>(gpu().now_s * gpu().mhz * 1e6), 0};
    gpu().now_s += kLaunchS;
  } else if (kernel == "gpuwhy_sweep") {
    const auto start = argument<Address>(arguments, 0);
    const std::size_t bytes = blocks * std::size_t{16384},
                      written = bytes / 8 * argument<unsigned>(arguments, 1);
    simulate({start + written, bytes - written}, {start, written});
  } else if (kernel == "bench_empty" || kernel == "gpuwhy_pause") {
    simulate({}, {});
  } else if (kernel == "bench_arithmetic") {
    simulate({}, {}, 1e-3);
  } else if (kernel.starts_with("bench_")) {
    const auto array = [&](int index) {
      const auto address = argument<Address>(arguments, index);
      return Range{address, address != 0 ? 16 * argument<std::size_t>(arguments, 3) : 0};
    };
    gpu().run({array(1), array(2), array(0), 0});
  } else {
    return false;
  }
  return true;
}

int standin::simulate_wait() {
  gpu().capture_broken |= gpu().capture.has_value();
  if (gpu().gate != nullptr && gpu().gate->opened < gpu().ticket)
    gpu().gate->given_up = gpu().ticket;
  gpu().now_s += 5e-6;
  return gpu().status;
}

// NOLINTBEGIN(misc-use-internal-linkage,readability-identifier-naming): found with dlsym
extern "C" {

Status cuGetErrorString(Status status, const char** text) {
  *text = status == kIllegalAddress  ? "an illegal memory access was encountered"
          : status == kOutOfMemory   ? "out of memory"
          : status == kCaptureBroken ? "operation failed due to a previous error during capture"
                                     : "no CUDA-capable device is detected";
  return kSuccess;
}

Status cuDeviceGetName(char* name, int size, int /*device*/) {
  std::strncpy(name, "NVIDIA GeForce RTX 5090", size);
  return kSuccess;
}
Status cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
  return answer(bytes, kMemoryBytes);
}
Status cuCtxGetDevice(int* device) { return answer(device, 0); }

Status cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  // The SM count is that of the stand-in NVML's GPU.
  const std::unordered_map<int, double> values = {
      {kAttributeSmCount, 132},       {kAttributeL2Bytes, kL2Bytes},
      {kAttributeClockKhz, 2407e3},   {kAttributeMemoryClockKhz, 14001e3},
      {kAttributeMemoryBusBits, 512}, {kAttributeMajor, setting("major", 12)}};
  return answer(value, values.contains(attribute) ? static_cast<int>(values.at(attribute)) : 0);
}

Status cuModuleLoadData(Module* module, const char* ptx) {
  if (const char* folder = std::getenv("STANDIN_PTX"))
    std::ofstream(folder + ("/" + std::to_string(std::hash<std::string_view>()(ptx)) + ".ptx"))
        << ptx;
  return answer(module, {});
}
Status cuModuleUnload(Module /*module*/) { return gpu().status; }

Status cuMemAlloc_v2(Address* address, std::size_t bytes) {
  if (std::getenv("STANDIN_CUDA_FULL") != nullptr || bytes > kMemoryBytes - gpu().allocated)
    return kOutOfMemory;
  gpu().allocated += gpu().allocations[gpu().next_address] = bytes;
  return answer(address,
                Address{std::exchange(gpu().next_address, gpu().next_address + kMemoryBytes)});
}
Status cuMemFree_v2(Address address) {
  gpu().allocated -= gpu().allocations.extract(address).mapped();
  return gpu().status;
}
Status cuMemAllocHost_v2(void** address, std::size_t bytes) {
  return answer(address, bytes == sizeof(Gate::Shared) ? operator new(bytes) : nullptr);
}
Status cuMemFreeHost(void* address) {
  gpu().gate = nullptr;
  gpu().ticket = 0;
  operator delete(address);
  return gpu().status;
}
Status cuMemsetD8Async(Address address, unsigned char /*value*/, std::size_t bytes, Stream /*on*/) {
  standin::simulate({}, {address, bytes});
  return gpu().status;
}

Status cuStreamCreate(Stream* stream, unsigned /*flags*/) { return answer(stream, {}); }
Status cuStreamSynchronize(Stream /*stream*/) { return standin::simulate_wait(); }
Status cuStreamDestroy_v2(Stream /*stream*/) { return gpu().status; }

Status cuEventCreate(double** event, unsigned /*flags*/) {
  return gpu().status != kSuccess ? gpu().status : answer(event, new double);
}
Status cuEventRecord(double* event, Stream /*stream*/) {
  return answer(event, gpu().now_s += kEventS);
}
Status cuEventSynchronize(double* /*event*/) { return standin::simulate_wait(); }
Status cuEventElapsedTime(float* ms, const double* start, const double* end) {
  return answer(ms, static_cast<float>(1e3 * (*end - *start)));
}
Status cuEventDestroy_v2(const double* event) {
  delete event;
  return gpu().status;
}

Status cuStreamBeginCapture_v2(Stream /*stream*/, int /*mode*/) {
  gpu().capture.emplace();
  gpu().capture_broken = false;
  return gpu().status;
}
Status cuStreamEndCapture(Stream /*stream*/, Launches** graph) {
  const Launches launches = std::exchange(gpu().capture, {}).value_or(Launches());
  return gpu().capture_broken ? kCaptureBroken : answer(graph, new Launches(launches));
}
Status cuGraphInstantiateWithFlags(Launches** runnable, const Launches* graph,
                                   unsigned long long /*flags*/) {
  return answer(runnable, new Launches(*graph));
}
Status cuGraphLaunch(const Launches* graph, Stream /*stream*/) {
  for (const Launch& launch : *graph)
    gpu().run(launch, &launch == graph->data() ? kLaunchS : kLaunchS / 2);
  return gpu().status;
}
Status cuGraphDestroy(const Launches* graph) {
  delete graph;
  return gpu().status;
}
Status cuGraphExecDestroy(const Launches* graph) { return cuGraphDestroy(graph); }
}
// NOLINTEND(misc-use-internal-linkage,readability-identifier-naming)
