// slice BLOCKS SECONDS SMS...
//
// Repeats an FP32 kernel on each slice of the GPU for SECONDS, or four times if that is longer, and
// prints the milliseconds that one launch took. 0 SMs is the whole GPU.

#include <cuda.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void multiply_add(float* out) {
  float chains[4] = {1, 2, 3, 4};
  for (int i = 0; i < 50'000; ++i) {
    for (float& x : chains) x = x * 0.999F + 1e-3F * threadIdx.x;
  }
  *out = chains[0] + chains[1] + chains[2] + chains[3];
}

cudaStream_t stream_on(unsigned sms) {
  CUdevResource all{}, slice{};
  CUdevResourceDesc description{};
  CUgreenCtx context{};
  CUstream stream{};
  unsigned groups = 1;
  // Without the flag, slices come only in whole clusters of SMs.
  const unsigned flags = CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING;
  if (sms > 0 && (cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM) ||
                  cuDevSmResourceSplitByCount(&slice, &groups, &all, nullptr, flags, sms) ||
                  slice.sm.smCount != sms || cuDevResourceGenerateDesc(&description, &slice, 1) ||
                  cuGreenCtxCreate(&context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM) ||
                  cuGreenCtxStreamCreate(&stream, context, CU_STREAM_NON_BLOCKING, 0))) {
    std::fprintf(stderr, "no slice of %u SMs; got %u\n", sms, slice.sm.smCount);
    std::exit(1);
  }
  return stream;
}

int main(int argc, char** argv) {
  float* out = nullptr;
  cudaMalloc(&out, sizeof *out);
  for (int i = 3; i < argc; ++i) {
    const cudaStream_t stream = stream_on(std::atoi(argv[i]));
    const auto launch = [&] { multiply_add<<<std::atoi(argv[1]), 1024, 0, stream>>>(out); };
    launch();
    cudaStreamSynchronize(stream);
    const auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double> took{};
    int launches = 0;
    for (; launches == 0 || took.count() < std::atof(argv[2]); launches += 4) {
      for (int queued = 0; queued < 4; ++queued) launch();
      if (cudaStreamSynchronize(stream) != cudaSuccess) return 1;
      took = std::chrono::steady_clock::now() - start;
    }
    std::printf("%.4f\n", 1e3 * took.count() / launches);
  }
}
