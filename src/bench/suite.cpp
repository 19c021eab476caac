#include "bench/suite.hpp"

#include <gpuwhy/detail/bench/markdown.hpp>

#include "bench/suite_kernels.hpp"

namespace gpuwhy::bench {
namespace {

using internal::cuda::Address;

/// Zero, with the row skipped, if there is no such count.
std::size_t element_count(State& state) {
  const std::int64_t count = state.get_int64("Elements");
  if (count > 0 && count % 4 == 0 && count <= std::int64_t{1} << 40) return count;
  state.skip("Elements must be a multiple of 4, up to 2^40.");
  return 0;
}

Benchmark::Function memory_benchmark(const std::string& name, int inputs, int outputs) {
  return [=](State& state) {
    const std::size_t count = element_count(state);
    if (count == 0) return;
    const auto array = [&](bool used) { return used ? state.allocate<float>(count) : nullptr; };
    float *a = array(outputs > 0), *b = array(inputs > 0), *c = array(inputs > 1);
    state.add_element_count(count);
    state.add_global_memory_reads<float>(inputs * count);
    state.add_global_memory_writes<float>(outputs * count);
    internal::Gpu& gpu = state.internal_gpu();
    auto* const kernel = gpu.kernel(memory_ptx(), ("bench_" + name).c_str());
    const std::size_t vectors = count / 4,
                      blocks = (vectors + kVectorsPerBlock - 1) / kVectorsPerBlock;
    state.exec([&](Launch&) { gpu.launch(kernel, blocks, kSuiteThreads, a, b, c, vectors); });
  };
}

void driver_memset(State& state) {
  const std::size_t count = element_count(state);
  if (count == 0) return;
  const auto data = reinterpret_cast<Address>(state.allocate<float>(count));
  state.add_element_count(count);
  state.add_global_memory_writes<float>(count);
  state.exec([&](Launch&) { state.internal_gpu().set_bytes(data, 1, count * sizeof(float)); });
}

/// Multiply-adds a cycle in one SM. An unlisted GPU has the lanes of another of its capability,
/// but tensor rates differ between such boards.
double lanes_of(const std::string& pipe, const Device& device, const GpuTable& table) {
  const GpuSpec* spec = table.find(device.name);
  if (pipe == "tensor") {
    // Data sheets quote this at a clock of their own, and the true figure is a power of two.
    if (spec == nullptr) return kNotMeasured;
    return std::exp2(
        std::round(std::log2(spec->tensor_tflops * 1e6 / 2 / spec->sm_count / spec->boost_mhz)));
  }
  for (const GpuSpec& row : table.rows()) {
    if (spec == nullptr && std::abs(row.capability - device.major - device.minor / 10.0) < 0.01)
      spec = &row;
  }
  if (spec == nullptr) return kNotMeasured;
  return pipe == "fp32"   ? spec->fp32_lanes
         : pipe == "fp64" ? spec->fp64_lanes
                          : spec->integer_lanes;
}

Benchmark::Function arithmetic_benchmark(const std::string& pipe, const std::string& type,
                                         const GpuTable& table) {
  return [pipe, type, &table](State& state) {
    const Device& device = state.get_device();
    const double lanes = lanes_of(pipe, device, table);
    if (pipe == "tensor" && (device.major < 7 || lanes == 0)) {
      state.skip("This GPU has no tensor cores.");
      return;
    }
    const ArithmeticKernel code =
        pipe == "tensor" ? tensor_kernel(device.major == 9) : multiply_add_kernel(type);
    const std::size_t blocks = std::size_t{code.blocks_per_sm} * device.sm_count;
    constexpr double kCycles = 2e6;  // About a millisecond, which hides the launch.
    const auto rounds = static_cast<unsigned>(std::ceil(
        kCycles * 2 * or_else(lanes, 64) / code.operations_per_round / code.blocks_per_sm));
    state.add_rate(pipe == "integer" ? "OP/s" : "FLOP/s",
                   code.operations_per_round * rounds * static_cast<double>(blocks),
                   2e6 * lanes * device.sm_count * device.sm_clock_mhz);
    internal::Gpu& gpu = state.internal_gpu();
    auto* const kernel = gpu.kernel(code.ptx, "bench_arithmetic");
    auto* const result = state.allocate<double>(1);
    state.exec(exec_tag::no_batch,
               [&](Launch&) { gpu.launch(kernel, blocks, kSuiteThreads, result, rounds); });
  };
}

void launch_latency(State& state) {
  const std::string& mode = state.get_string("Mode");
  if (mode != "stream" && mode != "graph" && mode != "sync") {
    state.skip("Mode must be stream, graph or sync.");
    return;
  }
  internal::Gpu& gpu = state.internal_gpu();
  auto* const kernel = gpu.kernel(memory_ptx(), "bench_empty");
  const bool waits = mode == "sync";
  state.exec(waits             ? exec_tag::sync
             : mode == "graph" ? exec_tag::graph
                               : exec_tag::none,
             [&](Launch&) {
               gpu.launch(kernel, 1, 32);
               if (waits) gpu.wait();
             });
}

/// The largest size, the rate, or each kind of launch.
void add_conclusions(const Table& table, const Device& device, internal::Grid& grid) {
  using namespace internal;
  const Row* largest = nullptr;
  for (const Row& row : table.rows) {
    if (row.device != device.id || !row.timing.kernel_s.known()) continue;
    if (row.elements > 0) {
      if (largest == nullptr || row.elements > largest->elements) largest = &row;
    } else if (!row.counters.empty()) {
      const Counter& rate = row.counters.front();
      grid.push_back({table.name, with_prefix(row.shown(rate), rate.name),
                      with_prefix(rate.peak, rate.name),
                      percent_text(row.shown(rate) / rate.peak)});
    } else if (row.timing.hot_s.known()) {
      grid.push_back(
          {table.name + ", " + row.values.front(), time_text(row.timing.hot_s.median), "", ""});
    }
  }
  if (largest == nullptr) return;
  const double bytes_s = largest->bytes_s(largest->timing.drained_s());
  grid.push_back({table.name + ", " + shown_value(table.axes.front(), largest->values.front()),
                  bandwidth_text(bytes_s), bandwidth_text(device.dram_peak_bytes_s),
                  percent_text(bytes_s / device.dram_peak_bytes_s)});
}

}  // namespace

internal::Registry built_in_suite(const GpuTable& table) {
  internal::Registry suite;
  const auto add = [&](const std::string& name, Benchmark::Function function) -> Benchmark& {
    suite.emplace_back(name).add_function({}, std::move(function));
    return suite.back();
  };
  for (const auto& [name, inputs, outputs] :
       {std::tuple{"fill", 0, 1}, {"read", 1, 0}, {"copy", 1, 1}, {"triad", 2, 1}})
    add(name, memory_benchmark(name, inputs, outputs))
        .add_int64_power_of_two_axis("Elements", range(16, 28));
  add("memset", driver_memset).add_int64_power_of_two_axis("Elements", {28});
  for (const auto& [pipe, type] :
       {std::pair{"fp32", "f32"}, {"fp64", "f64"}, {"integer", "s32"}, {"tensor", ""}})
    add(pipe, arithmetic_benchmark(pipe, type, table));
  add("launch", launch_latency).add_string_axis("Mode", {"stream", "graph", "sync"});
  return suite;
}

std::string suite_conclusion(const Results& results) {
  std::string text;
  for (const Device& device : results.devices) {
    internal::Grid grid = {{"Benchmark", "Measured", "Peak", "Share"}};
    for (const Table& table : results.tables) add_conclusions(table, device, grid);
    if (grid.size() <= 2) continue;
    text += "## " + internal::table_title({.name = "Against the peaks"}, device, results) + "\n\n" +
            internal::markdown_grid(grid) + "\n";
  }
  return text;
}

}  // namespace gpuwhy::bench
