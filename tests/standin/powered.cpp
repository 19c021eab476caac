// A libcuda.so.1 whose kernels draw known power. It is preloaded, and replaces the process's clock
// with one that sleeping moves on at once, so minutes of experiment take a second and never vary.
//
// STANDIN_GPU holds KEY=VALUE settings, separated by blanks:
//   major=N      the compute capability      signal_at=S   Ctrl-C comes after this many seconds
//   merged=NAME  the compiler halves it      refused=NAME  the compiler does not know it
//   constant=NAME  every thread's results are the same

#include <cmath>
#include <csignal>
#include <cstring>
#include <ctime>
#include <gpuwhy/detail/cuda.hpp>
#include <map>
#include <utility>
#include <vector>

#include "energy/instructions/instruction_kernel.hpp"
#include "standin/replay.hpp"
#include "standin/settings.hpp"

namespace {

using namespace gpuwhy::detail::cuda;
using namespace standin;

constexpr double kEpochS = 1.8e9, kCallS = 2e-5;
constexpr double kSms = 132, kFullMhz = 1980, kLimitW = 700, kAwakeW = 12;

double now_s = 10;  // Late enough for the sensors to have a past.

double temperature_c(double time_s) { return 40 + std::min(time_s / 8, 20.0); }
double idle_w(double time_s) { return 100 + 0.5 * temperature_c(time_s); }

struct Unit {
  std::string_view prefix;
  double pj;  ///< For a thread's instruction, on random operands.
  Column counter;
};
constexpr auto kUnits = std::to_array<Unit>({{"fma.rn.f32", 12, kFp32},
                                             {"fma.rn.f64", 30, kFp64},
                                             {"fma.rn.f16x2", 9, kFp16},
                                             {"add.f16", 9, kFp16},
                                             {"add.f32", 12, kFp32},
                                             {"add.f64", 30, kFp64},
                                             {"wgmma", 4096 * 1.1, kTensor},
                                             {"read.dram", 16 * 120, kDram},
                                             {"write.dram", 16 * 120, kDram},
                                             {"", 14, kInteger}});

struct Code {
  std::string name;
  double copies = 0, per_cycle = 1;
  bool optimised = true;
};

/// From `start_s` to the next one's, each column stands so far above that of an idle card.
struct Span {
  double start_s = 0;
  std::array<double, kColumnCount> above{}, sum_before{};
};

struct Card {
  std::vector<Span> spans{1};
  double demand_w = 0;  ///< The recent mean at full clock, which the power cap goes by.
  std::vector<bool> holds_bits{false};  ///< For each allocation. Its number is in the high word.
  bool random = false;                  ///< Of the last kernel's data.
  std::string linked;
  Code code;
  double cycles = 0;

  double free_at_s() const { return std::max(spans.back().start_s, now_s); }

  double sum_until(Column column, double time_s) const {
    const Span& span = *std::prev(std::ranges::upper_bound(spans, time_s, {}, &Span::start_s));
    return span.sum_before[column] + span.above[column] * (time_s - span.start_s);
  }

  void begin(Span span) {
    for (std::size_t i = 0; i < kColumnCount; ++i)
      span.sum_before[i] = sum_until(static_cast<Column>(i), span.start_s);
    spans.push_back(span);
  }

  /// Both figures are for full clock. Power goes with its square.
  void run(double seconds, double work_w, double sm_share, Column counter) {
    Span span{free_at_s()};
    demand_w *= std::exp((spans.back().start_s - span.start_s) / 0.05);
    demand_w += (work_w - demand_w) * -std::expm1(-seconds / 0.05);
    const double clock = std::sqrt(std::min((kLimitW - idle_w(now_s) - kAwakeW) / demand_w, 1.0));
    span.above[counter] = 90 * sm_share;
    span.above[kPowerMw] = 1e3 * (kAwakeW * sm_share + work_w * clock * clock);
    span.above[kMemoryPowerMw] = counter == kDram ? 0.5e3 * work_w : 0;
    span.above[kSmClock] = kFullMhz * (clock - 1);
    span.above[kReasons] = clock < 1 ? 4 : 0;
    span.above[kUtilization] = span.above[kEngine] = 100;
    span.above[kSm] = 100 * sm_share;
    begin(span);
    begin({span.start_s + seconds / clock});
  }

  void run(const Code& kernel, double threads, double passes) {
    const Unit& unit = *std::ranges::find_if(
        kUnits, [&](const Unit& each) { return kernel.name.starts_with(each.prefix); });
    const double merging = text_setting("merged") == kernel.name ? 0.5 : 1;
    const double copies = kernel.copies * merging * (kernel.optimised ? 1 : 2);
    const double per_cycle = unit.counter == kDram ? 0.7 : 0.9 * kernel.per_cycle;
    cycles = passes * (threads == 1 ? 10 + copies * std::max(128 / per_cycle, 4.0)
                                    : threads / kSms * std::max(copies / per_cycle, 4 / 128.0));
    const double seconds = cycles / kFullMhz / 1e6;
    const double pj = threads * passes * (20 + copies * unit.pj * (random ? 1 : 0.25));
    run(seconds, pj / 1e12 / seconds, threads == 1 ? 1 / kSms : 1, unit.counter);
  }
};

Card& card() {
  static Card state;
  return state;
}

void wait_until(double time_s) {
  static const double signal_at_s = now_s + setting("signal_at", INFINITY);
  static bool signalled = false;
  if (time_s >= signal_at_s && !std::exchange(signalled, true)) std::raise(SIGINT);
  now_s = std::max(now_s, time_s);
}

template <class T>
Status give(T* out, T value) {
  *out = value;
  return kSuccess;
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage,readability-identifier-naming): found with dlsym
extern "C" {

int clock_gettime(clockid_t /*clock*/, timespec* time) noexcept {
  now_s += kCallS;
  *time = {static_cast<time_t>(kEpochS + std::floor(now_s)),
           static_cast<long>(1e9 * (now_s - std::floor(now_s)))};
  return 0;
}

int nanosleep(const timespec* length, timespec* /*left*/) {
  wait_until(now_s + static_cast<double>(length->tv_sec) +
             static_cast<double>(length->tv_nsec) / 1e9);
  return 0;
}

double standin_card_mean(Column column, double from_ago_s, double to_ago_s) {
  const double to_s = now_s - to_ago_s;
  if (column == kEnergyMj)
    return card().sum_until(kPowerMw, to_s) + 500 * to_s * (idle_w(0) + idle_w(to_s));
  const double idle = column == kPowerMw         ? 1e3 * idle_w(to_s)
                      : column == kMemoryPowerMw ? 30e3
                      : column == kSmClock       ? kFullMhz
                      : column == kTemperature   ? temperature_c(to_s)
                                                 : 0;
  return idle + (card().sum_until(column, to_s) - card().sum_until(column, now_s - from_ago_s)) /
                    (from_ago_s - to_ago_s);
}

Status succeed() { return kSuccess; }
#define SUCCEEDS(name) Status name() __attribute__((alias("succeed")))
SUCCEEDS(cuInit);
SUCCEEDS(cuDeviceGetName);
SUCCEEDS(cuDevicePrimaryCtxRetain);
SUCCEEDS(cuCtxSetCurrent);
SUCCEEDS(cuStreamCreate);
SUCCEEDS(cuStreamDestroy_v2);
SUCCEEDS(cuMemFree_v2);
SUCCEEDS(cuMemsetD8Async);
SUCCEEDS(cuLinkCreate_v2);
SUCCEEDS(cuLinkDestroy);

Status cuDeviceGetCount(int* count) { return give(count, 1); }
Status cuDeviceGetUuid_v2(Uuid* uuid, int /*device*/) { return give(uuid, {0xa0}); }
Status cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  std::map<int, double> values = {{kAttributeSmCount, kSms},
                                  {kAttributeL2Bytes, 1 << 20},
                                  {kAttributeMajor, setting("major", 9)}};
  return give(value, static_cast<int>(values[attribute]));
}
Status cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks) { return give(blocks, 2); }

Status cuLinkAddData_v2(Linker /*linker*/, int /*kind*/, const char* ptx, std::size_t /*size*/,
                        const char* /*name*/, unsigned /*count*/, int* /*options*/, void** values) {
  card().linked = std::string(ptx, std::strchr(ptx, '\n')) + (values[0] == nullptr ? " O0" : "");
  return card().linked.starts_with("// " + text_setting("refused") + ":") ? 218 : kSuccess;
}
Status cuLinkComplete(Linker /*linker*/, const char** code, std::size_t* size) {
  *size = card().linked.size();
  return give(code, card().linked.c_str());
}
Status cuModuleLoadData(Code** module, const char* image) {
  const std::string text = image;
  if (!text.starts_with("// ")) return give(module, new Code{"sleep"});
  const std::size_t colon = text.find(':');
  return give(module, new Code{text.substr(3, colon - 3), std::strtod(&text[colon + 1], nullptr),
                               std::max(std::strtod(&text[text.find("most ") + 5], nullptr), 1.0),
                               !text.ends_with("O0")});
}
Status cuModuleGetFunction(Code** kernel, Code* module) { return give(kernel, module); }
Status cuModuleUnload(const Code* module) {
  delete module;
  return kSuccess;
}

Status cuMemAlloc_v2(Address* made) {
  card().holds_bits.push_back(false);
  return give(made, Address{card().holds_bits.size() - 1} << 32);
}
Status cuMemcpyHtoDAsync_v2(Address to, const char* from, std::size_t bytes) {
  // One piece of a large buffer stands for the rest.
  if ((to & 0xffffffff) == 0)
    card().holds_bits[to >> 32] = std::any_of(from, from + bytes, [](char c) { return c != 0; });
  return kSuccess;
}
Status cuMemcpyDtoH_v2(gpuwhy::energy::BlockReport* reports) {
  reports->cycles = static_cast<std::uint64_t>(card().cycles);
  reports->digests[1] = card().random && text_setting("constant") != card().code.name ? 1 : 0;
  return kSuccess;
}

Status cuLaunchKernel(const Code* kernel, unsigned blocks, unsigned /*y*/, unsigned /*z*/,
                      unsigned threads, unsigned /*y*/, unsigned /*z*/, unsigned /*shared*/,
                      void* /*stream*/, void** arguments) {
  if (kernel->name == "sleep") {
    card().run(static_cast<double>(*static_cast<std::uint64_t*>(arguments[0])) / 1e9, 0, 1, kSm);
  } else {
    const auto holds_bits = [&](int argument) -> bool {
      return card().holds_bits[*static_cast<Address*>(arguments[argument]) >> 32];
    };
    card().random = holds_bits(0) || holds_bits(3);
    card().run(card().code = *kernel, blocks * threads, *static_cast<unsigned*>(arguments[2]));
  }
  return kSuccess;
}

Status cuStreamSynchronize() {
  wait_until(card().free_at_s());
  return kSuccess;
}
Status cuEventCreate(double** event) { return give(event, new double); }
Status cuEventRecord(double* event) { return give(event, card().free_at_s()); }
Status cuEventQuery(const double* event) { return *event > now_s ? kNotReady : kSuccess; }
Status cuEventSynchronize(const double* event) {
  wait_until(*event);
  return kSuccess;
}
Status cuEventElapsedTime(float* ms, const double* start, const double* end) {
  return give(ms, static_cast<float>(1e3 * (*end - *start)));
}
Status cuEventDestroy_v2(const double* event) {
  delete event;
  return kSuccess;
}
}
// NOLINTEND(misc-use-internal-linkage,readability-identifier-naming)
