#pragma once

// The write-back measurement alone, for benchmarks that another library runs.

#include <gpuwhy/detail/bench/measurement.hpp>
#include <gpuwhy/detail/bench/nvbench_json.hpp>

namespace gpuwhy::bench {
namespace internal {

inline Gpu current_gpu(cuda::Stream stream) {
  int id = 0;
  count_devices();
  driver().current_device(&id);
  return Gpu(id, stream);
}

inline Timing measure_alone(Gpu& gpu, std::function<void()> work, ExecTag tags,
                            double written_share) {
  Instruments instruments(gpu);
  Settings settings;
  settings.tags = tags;
  return Measurement(instruments, settings, timed_whole(std::move(work)), written_share).take();
}

}  // namespace internal

/// Measures `work()`, which launches on `stream` of the current GPU. Throws `Error`.
inline Timing measure_write_back(::CUstream_st* stream, std::function<void()> work,
                                 ExecTag tags = exec_tag::none) {
  internal::Gpu gpu = internal::current_gpu(stream);
  return internal::measure_alone(gpu, std::move(work), tags, kNotMeasured);
}

/// Adds write-back and true bandwidth to an NVBench row, after its `state.exec(work)`:
///
///     gpuwhy::bench::add_write_back<nvbench::launch>(state, work);
template <class TheirLaunch, class TheirState, class Work>
void add_write_back(TheirState& state, Work&& work, ExecTag tags = exec_tag::none) {
  if (state.is_skipped() || state.get_run_once()) return;
  TheirLaunch launch(state.get_cuda_stream());
  internal::Gpu gpu = internal::current_gpu(launch.get_stream());
  Row row;
  row.written_bytes =
      static_cast<double>(state.get_global_memory_rw_bytes());  // Only the sum is kept.
  row.timing = internal::measure_alone(gpu, [&] { work(launch); }, tags, kNotMeasured);
  for (const internal::Summary& figure : internal::write_back_summaries(row, gpu.device())) {
    if (!std::isfinite(figure.value)) continue;
    auto& summary = state.add_summary(figure.tag);
    summary.set_string("name", figure.name);
    summary.set_string("hint", figure.hint);
    if (!figure.shown) summary.set_string("hide", "Hidden by default.");
    if (internal::is_count(figure)) {
      summary.set_int64("value", std::llround(figure.value));
    } else {
      summary.set_float64("value", figure.value);
    }
  }
}

}  // namespace gpuwhy::bench
