#include <gpuwhy/bench.cuh>

__global__ void fill_kernel(float4* data) {
  data[blockIdx.x * blockDim.x + threadIdx.x] = make_float4(1, 2, 3, 4);
}

void fill(gpuwhy::bench::State& state) {
  const auto count = state.get_int64("Elements");
  auto* data = state.allocate<float4>(count / 4);
  state.add_global_memory_writes<float>(count);
  state.exec([&](gpuwhy::bench::Launch& launch) {
    fill_kernel<<<count / 1024, 256, 0, launch.get_stream()>>>(data);
  });
}
GPUWHY_BENCH(fill).add_int64_power_of_two_axis("Elements", {20, 22, 24, 26, 28});
GPUWHY_BENCH_MAIN()
