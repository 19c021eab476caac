// A user's benchmarks, good and bad, with the simulated GPU's kernels in place of CUDA's.

#include <cstdio>
#include <gpuwhy/bench.cuh>
#include <thread>

#include "standin/simulation.hpp"

namespace {
struct Pixel {
  std::array<char, 4> channels;
};
}  // namespace
GPUWHY_BENCH_TYPE_NAME(Pixel, "RGBA")

namespace {

using namespace gpuwhy::bench;

template <class T>
standin::Range array(State& state, std::size_t count) {
  return {reinterpret_cast<std::uint64_t>(state.allocate<T>(count)), count * sizeof(T)};
}

template <class T>
void fill(State& state) {
  const std::size_t count = state.get_int64("Elements");
  const standin::Range data = array<T>(state, count);
  state.add_element_count(count);
  state.add_global_memory_writes<T>(count);
  state.exec([&](Launch&) { standin::simulate({}, data); });
}
GPUWHY_BENCH_TYPES(fill, Types<std::int8_t, float, Pixel>)
    .add_int64_power_of_two_axis("Elements", range(16, 28, 4));

void read(State& state) {
  const standin::Range data = array<char>(state, 32 << 20);
  state.add_global_memory_reads(static_cast<std::size_t>(state.get_float64("Claim") * (32 << 20)),
                                "Declared");
  state.exec([&](Launch&) { standin::simulate(data, {}); });
}
GPUWHY_BENCH(read).add_float64_axis("Claim", {1});

template <class From, class To>
void convert(State& state) {
  if (std::is_same_v<From, To>) return state.skip("There is nothing to convert.");
  state.add_counter("Bytes out", sizeof(To));
  state.add_rate("FLOP/s", 1e6, 1e12);
  state.exec(exec_tag::no_batch, [](Launch&) { standin::simulate({}, {}, 10e-6); });
}
GPUWHY_BENCH_TYPES(convert, Types<float, double>, Types<float, std::uint16_t>)
    .set_type_axes_names({"From", "To"})
    .add_string_axis("Rounding", {"nearest"});

void spin(State& state) {
  const char* slowdown = std::getenv("SLOWDOWN");
  const double busy_s = 47.2e-6 + 50e-6 * (slowdown != nullptr ? std::stod(slowdown) : 0);
  state.exec([&](Launch&) { standin::simulate({}, {}, busy_s); });
}
GPUWHY_BENCH(spin).add_int64_axis("Copy", {0});

/// Each way of calling `exec` on two kernels of 10 µs.
void style(State& state) {
  const std::string& how = state.get_string("How");
  const standin::Range data = array<char>(state, 16 << 20);
  const auto two_kernels = [](Launch&) {
    for (int i = 0; i < 2; ++i) standin::simulate({}, {}, 10e-6);
  };
  const auto waiting = [&](Launch& launch) {
    two_kernels(launch);
    standin::simulate_wait();
  };
  if (how == "plain") state.exec(two_kernels);
  if (how == "graph") state.exec(exec_tag::graph, two_kernels);
  if (how == "sync") state.exec(exec_tag::sync, waiting);
  if (how == "untagged") state.exec(waiting);
  if (how == "graph-sync") state.exec(exec_tag::graph, waiting);
  if (how == "unstopped") state.exec([](Launch&, Timer& timer) { timer.start(); });
  if (how == "set-up") {
    state.exec([&](Launch& launch, Timer& timer) {
      standin::simulate({}, data, 1e-3);
      standin::simulate_wait();
      timer.start();
      two_kernels(launch);
      timer.stop();
    });
  }
}
GPUWHY_BENCH(style).add_string_axis("How", {"plain", "graph", "sync", "untagged", "set-up"});

const pid_t kFirstProcess = getpid();

void trouble(State& state) {
  const std::string& what = state.get_string("What");
  if (what == "throw") throw std::runtime_error("the input is missing");
  if (what == "forked" && getpid() != kFirstProcess) throw Error("CUDA was in use");
  if (what == "stop-the-run" && kill(kFirstProcess, SIGTERM) == 0) pause();
  if (what == "axis") state.get_int64("Missing");
  if (what == "huge") state.allocate<char>(std::size_t{1} << 40);
  int calls = 0;
  try {
    state.exec([&](Launch&) {
      standin::simulate({}, {});
      if (what == "count") std::fputs("call\n", stderr);
      if (what == "launch") last_launch_error = cudaErrorInvalidConfiguration;
      if ((what == "fault" || what == "abort") && ++calls == 20) standin::simulate_fault();
      if (what == "interrupt" && ++calls == 20) std::raise(SIGINT);
      if (what == "kill") std::raise(SIGKILL);
      if (what == "slow") std::this_thread::sleep_for(std::chrono::milliseconds(20));
    });
  } catch (const Error&) {
    if (what == "abort") std::_Exit(134);  // As Thrust's destructors do once CUDA has failed.
    throw;
  }
}
GPUWHY_BENCH(trouble).add_string_axis("What", {"none"});

/// What the helper needs of NVBench's classes.
struct TheirState {
  struct Summary {
    double number = 0;
    void set_string(const char* /*key*/, const std::string& /*text*/) {}
    void set_int64(const char* /*key*/, std::int64_t value) { number = static_cast<double>(value); }
    void set_float64(const char* /*key*/, double value) { number = value; }
  };
  std::map<std::string, Summary> summaries;

  static bool is_skipped() { return false; }
  static bool get_run_once() { return false; }
  static CUstream_st* get_cuda_stream() { return nullptr; }
  static std::size_t get_global_memory_rw_bytes() { return 16 << 20; }
  Summary& add_summary(const std::string& tag) { return summaries[tag]; }
};

void use_the_helper() {
  TheirState state;
  add_write_back<Launch>(state, [](Launch&) { standin::simulate({}, {1 << 30, 16 << 20}); });
  for (const auto& [tag, summary] : state.summaries)
    std::printf("%s %g\n", tag.c_str(), summary.number);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): the test fails either way
int main(int argc, char** argv) {
  if (std::getenv("USE_THE_HELPER") == nullptr) return gpuwhy::bench::run(argc, argv);
  use_the_helper();
}
