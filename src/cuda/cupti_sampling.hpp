#pragma once

// CUPTI's PM sampling, from CUDA 12.6. Each call takes one struct that starts with its own size.

#include <cstddef>
#include <cstdint>

#include "cuda/cupti.hpp"

namespace gpuwhy::cupti {

using Sampler = struct OpaqueSampler*;
using Evaluator = struct OpaqueEvaluator*;

inline constexpr unsigned kPmSamplingProfiler = 1;
enum Trigger : unsigned { kCycleTrigger = 0, kTimeTrigger = 1 };

/// A call's size leaves out the padding after its last member.
struct Header {
  std::size_t size;
  void* reserved = nullptr;
};

struct StartProfiler {
  Header header{sizeof(StartProfiler)};
};

struct GetChip {
  Header header{sizeof(GetChip)};
  std::size_t device;
  const char* chip = nullptr;
};

struct GetAvailability {
  Header header{sizeof(GetAvailability)};
  std::size_t device;
  std::size_t size = 0;
  std::uint8_t* image = nullptr;
};

struct OpenEvaluator {
  Header header{sizeof(OpenEvaluator)};
  unsigned profiler = kPmSamplingProfiler;
  const char* chip;
  const std::uint8_t* availability;
  Evaluator evaluator = nullptr;
};

struct CloseEvaluator {
  Header header{sizeof(CloseEvaluator)};
  Evaluator evaluator;
};

struct AddMetrics {
  Header header{sizeof(AddMetrics)};
  Evaluator evaluator;
  const char* const* names;
  std::size_t count;
};

struct GetConfigSize {
  Header header{sizeof(GetConfigSize)};
  Evaluator evaluator;
  std::size_t size = 0;
};

struct GetConfig {
  Header header{sizeof(GetConfig)};
  Evaluator evaluator;
  std::size_t size;
  std::uint8_t* config;
};

struct CountPasses {
  Header header{sizeof(CountPasses)};
  std::size_t size;
  std::uint8_t* config;
  std::size_t passes = 0;
};

struct Evaluate {
  Header header{sizeof(Evaluate)};
  Evaluator evaluator;
  const std::uint8_t* data;
  std::size_t size;
  std::size_t sample;
  const char* const* names;
  std::size_t count;
  double* values;
};

struct EnableSampler {
  Header header{sizeof(EnableSampler)};
  std::size_t device;
  Sampler sampler = nullptr;
};

/// To start, stop or disable it.
struct UseSampler {
  Header header{sizeof(UseSampler)};
  Sampler sampler;
};

struct Configure {
  Header header{sizeof(Configure)};
  Sampler sampler;
  std::size_t size;
  const std::uint8_t* config;
  std::size_t buffer_bytes;
  std::uint64_t interval;  ///< Nanoseconds, or cycles of the GPU's system clock.
  Trigger trigger;
  unsigned append_mode = 0;
};

struct GetDataSize {
  Header header{sizeof(GetDataSize)};
  Sampler sampler;
  const char* const* names;
  std::size_t count;
  std::uint32_t most_samples;
  std::size_t size = 0;
};

struct ClearData {
  Header header{sizeof(ClearData)};
  Sampler sampler;
  std::size_t size;
  std::uint8_t* data;
};

struct Decode {
  Header header{offsetof(Decode, overflow) + 1};
  Sampler sampler;
  std::uint8_t* data;
  std::size_t size;
  unsigned stop_reason = 0;
  std::uint8_t overflow = 0;
};

struct CountSamples {
  Header header{sizeof(CountSamples)};
  const std::uint8_t* data;
  std::size_t size;
  std::size_t total = 0, populated = 0, completed = 0;
};

struct GetSampleTimes {
  Header header{sizeof(GetSampleTimes)};
  Sampler sampler;
  const std::uint8_t* data;
  std::size_t size;
  std::size_t sample;
  std::uint64_t start_ns = 0, end_ns = 0;
};

inline constexpr const char* kSamplingFunction = "cuptiPmSamplingEnable";

struct SamplingApi {
  void* library;

  Function<StartProfiler*> start_profiler{library, {"cuptiProfilerInitialize"}};
  Function<GetChip*> chip{library, {"cuptiDeviceGetChipName"}};
  Function<GetAvailability*> availability{library, {"cuptiPmSamplingGetCounterAvailability"}};

  Function<OpenEvaluator*> open_evaluator{library, {"cuptiProfilerHostInitialize"}};
  Function<CloseEvaluator*> close_evaluator{library, {"cuptiProfilerHostDeinitialize"}};
  Function<AddMetrics*> add_metrics{library, {"cuptiProfilerHostConfigAddMetrics"}};
  Function<GetConfigSize*> config_size{library, {"cuptiProfilerHostGetConfigImageSize"}};
  Function<GetConfig*> config{library, {"cuptiProfilerHostGetConfigImage"}};
  Function<CountPasses*> count_passes{library, {"cuptiProfilerHostGetNumOfPasses"}};
  Function<Evaluate*> evaluate{library, {"cuptiProfilerHostEvaluateToGpuValues"}};

  Function<EnableSampler*> enable{library, {kSamplingFunction}};
  Function<UseSampler*> disable{library, {"cuptiPmSamplingDisable"}};
  Function<Configure*> configure{library, {"cuptiPmSamplingSetConfig"}};
  Function<UseSampler*> start{library, {"cuptiPmSamplingStart"}};
  Function<UseSampler*> stop{library, {"cuptiPmSamplingStop"}};
  Function<GetDataSize*> data_size{library, {"cuptiPmSamplingGetCounterDataSize"}};
  Function<ClearData*> clear_data{library, {"cuptiPmSamplingCounterDataImageInitialize"}};
  Function<Decode*> decode{library, {"cuptiPmSamplingDecodeData"}};
  Function<CountSamples*> count_samples{library, {"cuptiPmSamplingGetCounterDataInfo"}};
  Function<GetSampleTimes*> sample_times{library, {"cuptiPmSamplingCounterDataGetSampleInfo"}};
};

}  // namespace gpuwhy::cupti
