// Each way of calling `exec`, and each way of failing, for checks/gpu/bench.py.

#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <gpuwhy/bench.cuh>

namespace {

using namespace gpuwhy::bench;

template <int kCopy = 0>
__global__ void stay_busy(unsigned long long ns) {
  unsigned long long start = 0, now = 0;
  asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now));
  } while (now - start < ns + kCopy);
}

__global__ void store(int* at) { *at = 1; }

/// All but "many" keep the GPU busy for 100 µs.
void style(State& state) {
  const std::string how = state.get_string("How");
  const auto plain = [](Launch& launch) { stay_busy<<<1, 1, 0, launch.get_stream()>>>(100'000); };
  const auto waiting = [&](Launch& launch) {
    plain(launch);
    cudaDeviceSynchronize();
  };
  int calls = 0;
  if (how == "plain") state.exec(plain);
  if (how == "graph") state.exec(exec_tag::graph, plain);
  if (how == "sync") state.exec(exec_tag::sync, waiting);
  if (how == "untagged") state.exec(waiting);
  if (how == "default-stream") state.exec([](Launch&) { stay_busy<<<1, 1>>>(100'000); });
  if (how == "slow-host") {
    state.exec([&](Launch& launch) {
      usleep(500);
      plain(launch);
    });
  }
  if (how == "late-load") {
    state.exec([&](Launch& launch) {
      (++calls < 20 ? stay_busy<0> : stay_busy<1>)<<<1, 1, 0, launch.get_stream()>>>(100'000);
    });
  }
  if (how == "set-up") {
    state.exec([&](Launch& launch, Timer& timer) {
      waiting(launch);
      timer.start();
      plain(launch);
      timer.stop();
    });
  }
  if (how == "many") {
    state.exec([](Launch& launch) {
      for (int i = 0; i < 3000; ++i) stay_busy<<<1, 1, 0, launch.get_stream()>>>(0);
    });
  }
}
GPUWHY_BENCH(style).add_string_axis("How", {"plain", "graph", "sync", "untagged", "default-stream",
                                            "slow-host", "late-load", "set-up", "many"});

template <class T>
void thrust_sort(State& state) {
  const thrust::device_vector<T> unsorted(1 << 20, T{3});
  thrust::device_vector<T> data;
  state.add_element_count(unsorted.size());
  state.exec(exec_tag::sync, [&](Launch& launch, Timer& timer) {
    data = unsorted;
    timer.start();
    thrust::sort(thrust::cuda::par.on(launch.get_stream()), data.begin(), data.end());
    timer.stop();
  });
}
GPUWHY_BENCH_TYPES(thrust_sort, Types<int, float>);

void broken(State& state) {
  const thrust::device_vector<int> freed_after_the_fault(1000);
  const unsigned threads = state.get_string("By") == "launch" ? 4096 : 1;
  state.exec([&](Launch& launch) { store<<<1, threads, 0, launch.get_stream()>>>(nullptr); });
}
GPUWHY_BENCH(broken).add_string_axis("By", {"launch", "address", "never-reached"});

}  // namespace

GPUWHY_BENCH_MAIN()
