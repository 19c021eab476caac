// The kernels of checks/gpu/bench.py. With -DWITH_NVBENCH the same benchmarks are NVBench's.

#include <cstdlib>
#include <cub/device/device_for.cuh>
#include <gpuwhy/bench/write_back.hpp>

#ifdef WITH_NVBENCH
#include <nvbench/nvbench.cuh>
using State = nvbench::state;
using Launch = nvbench::launch;
#define BENCH NVBENCH_BENCH
#else
#include <gpuwhy/bench.cuh>
using gpuwhy::bench::Launch;
using gpuwhy::bench::State;
#define BENCH GPUWHY_BENCH
GPUWHY_BENCH_MAIN()
#endif

namespace {

constexpr std::size_t kBlockBytes = 8192;

struct Buffer {
  explicit Buffer(std::size_t bytes) {
    cudaMalloc(&data, bytes);
    cudaMemset(data, 0, bytes);
  }
  ~Buffer() { cudaFree(data); }
  uint4* data = nullptr;
};

/// Copies, or without `from` fills, or without `to` reads.
template <bool kReads, bool kWrites>
__global__ void move(uint4* to, uint4* from) {
  const std::size_t i = blockIdx.x * std::size_t{512} + threadIdx.x;
  const uint4 a = kReads ? from[i] : uint4{1, 2, 3, 4}, b = kReads ? from[i + 256] : a;
  if (kWrites) {
    to[i] = a;
    to[i + 256] = b;
  } else if ((a.x | a.y | a.z | a.w | b.x | b.y | b.z | b.w) == 1) {
    from[i] = b;
  }
}

/// 1.03 for SLOWDOWN=0.03.
double stretch() { return 1 + (std::getenv("SLOWDOWN") ? std::atof(std::getenv("SLOWDOWN")) : 0); }

enum class Way { kPlain, kRotating, kWithHelper, kPlanted };

template <bool kReads, bool kWrites, Way kWay = Way::kPlain>
void stream(State& state) {
  const std::size_t blocks =
      state.get_int64("Bytes") * (kWay == Way::kPlanted ? stretch() : 1) / kBlockBytes;
  const std::size_t bytes = blocks * kBlockBytes,
                    copies = kWay == Way::kRotating ? (1 << 30) / bytes : 1;
  const Buffer to(kWrites ? bytes * copies : 1), from(kReads ? bytes * copies : 1);
  state.add_global_memory_reads<char>(kReads ? bytes : 0);
  state.add_global_memory_writes<char>(kWrites ? bytes : 0);
  std::size_t turn = 0;
  const auto work = [&](Launch& launch) {
    const std::size_t offset = turn++ % copies * bytes / sizeof(uint4);
    move<kReads, kWrites>
        <<<blocks, 256, 0, launch.get_stream()>>>(to.data + offset, from.data + offset);
  };
  state.exec(work);
#ifdef WITH_NVBENCH
  if (kWay == Way::kWithHelper) gpuwhy::bench::add_write_back<Launch>(state, work);
#endif
}

struct Set {
  int* data;
  __device__ void operator()(int i) const { data[i] = 42; }
};

void cub_fill(State& state) {
  const std::size_t bytes = state.get_int64("Bytes");
  const Buffer to(bytes);
  state.add_global_memory_writes<char>(bytes);
  state.exec([&](Launch& launch) {
    cub::DeviceFor::Bulk(static_cast<int>(bytes / 4), Set{reinterpret_cast<int*>(to.data)},
                         launch.get_stream());
  });
}

__global__ void chain(float* result, int steps) {
  float x = threadIdx.x * 1e-3F;
  for (int i = 0; i < steps; ++i) x = x * x - 1.9F;
  *result = x;
}

void arithmetic(State& state) {
  const Buffer result(4);
  const int steps = 22'000 * stretch();
  state.exec([&](Launch& launch) {
    chain<<<132, 256, 0, launch.get_stream()>>>(reinterpret_cast<float*>(result.data), steps);
  });
}

void fill(State& state) { stream<false, true>(state); }
void read_only(State& state) { stream<true, false>(state); }
void copy(State& state) { stream<true, true>(state); }
void rotating_fill(State& state) { stream<false, true, Way::kRotating>(state); }
void fill_with_helper(State& state) { stream<false, true, Way::kWithHelper>(state); }
void planted_fill(State& state) { stream<false, true, Way::kPlanted>(state); }

}  // namespace

BENCH(fill).add_int64_power_of_two_axis("Bytes", {16, 20, 24, 28});
BENCH(read_only).add_int64_power_of_two_axis("Bytes", {16, 20, 24, 28});
BENCH(copy).add_int64_power_of_two_axis("Bytes", {16, 20, 24, 28});
BENCH(cub_fill).add_int64_power_of_two_axis("Bytes", {24, 28});
BENCH(rotating_fill).add_int64_power_of_two_axis("Bytes", {24});
BENCH(fill_with_helper).add_int64_power_of_two_axis("Bytes", {24, 28});
BENCH(planted_fill).add_int64_axis("Bytes", {160'000'000});
BENCH(arithmetic);
