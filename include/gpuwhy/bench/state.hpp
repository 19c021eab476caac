#pragma once

#include <gpuwhy/bench/launch.hpp>
#include <gpuwhy/bench/results.hpp>
#include <gpuwhy/detail/bench/axes.hpp>
#include <gpuwhy/detail/bench/sampler.hpp>
#include <type_traits>

namespace gpuwhy::bench {

/// One combination of axis values on one GPU: what a benchmark's function is given.
class State {
 public:
  using Measure = std::function<void(ExecTag, const internal::Work&)>;

  /// Made by the library.
  State(internal::Gpu& gpu, const std::vector<Axis>& axes, Row& row, Measure measure)
      : gpu_(gpu), axes_(axes), row_(row), measure_(std::move(measure)) {}

  std::int64_t get_int64(std::string_view axis) const {
    return internal::to_integer(value(axis, internal::is_integral, "integer")).value_or(0);
  }
  double get_float64(std::string_view axis) const {
    return internal::to_double(value(axis, internal::is_numeric, "number")).value_or(0);
  }
  const std::string& get_string(std::string_view axis) const {
    return value(axis, [](AxisKind) { return true; }, "string");
  }

  const Device& get_device() const { return gpu_.device(); }

  /// The `cudaStream_t` that `exec` times.
  ::CUstream_st* get_stream() const { return gpu_.stream(); }

  /// Zeroed GPU memory, freed when the function returns. If there is no room, the row is skipped.
  template <class T>
  T* allocate(std::size_t count) {
    if (count > SIZE_MAX / sizeof(T)) throw internal::OutOfMemory("The allocation is too large.");
    memory_.push_back(gpu_.allocate(count * sizeof(T)));
    return reinterpret_cast<T*>(*memory_.back());  // NOLINT(performance-no-int-to-ptr): the GPU's
  }

  // What one call does. A `column` shows the figure in the table too.

  void add_element_count(std::size_t count, std::string column = {}) {
    declare(row_.elements, static_cast<double>(count), std::move(column));
  }
  template <class T = char>
  void add_global_memory_reads(std::size_t count, std::string column = {}) {
    declare(row_.read_bytes, static_cast<double>(count) * sizeof(T), std::move(column));
  }
  template <class T = char>
  void add_global_memory_writes(std::size_t count, std::string column = {}) {
    declare(row_.written_bytes, static_cast<double>(count) * sizeof(T), std::move(column));
  }

  /// A column of your own, such as an error or a hit rate.
  void add_counter(std::string name, double value) { add({std::move(name), value}); }

  /// A column of `per_call` over the kernel's time, such as "FLOP/s", and its share of `peak`.
  void add_rate(std::string name, double per_call, double peak = kNotMeasured) {
    add({std::move(name), per_call, true, peak});
  }

  /// Return after this.
  void skip(std::string reason) {
    row_.status = Status::kSkipped;
    row_.reason = std::move(reason);
  }

  /// Measures `work`, which takes `(Launch&)` or `(Launch&, Timer&)` and is called many times.
  template <class Work>
  void exec(ExecTag tags, Work&& work) {
    Launch launch(get_stream());
    if constexpr (std::is_invocable_v<Work&, Launch&, Timer&>) {
      measure_(tags | exec_tag::timer, [&](Timer& timer) { work(launch, timer); });
    } else {
      measure_(tags, internal::timed_whole([&] { work(launch); }));
    }
  }
  template <class Work>
  void exec(Work&& work) {
    exec(exec_tag::none, std::forward<Work>(work));
  }

  /// For gpuwhy's own kernels.
  internal::Gpu& internal_gpu() const { return gpu_; }

 private:
  const std::string& value(std::string_view name, bool (*fits)(AxisKind),
                           const char* wanted) const {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      if (axes_[i].name == name && fits(axes_[i].kind)) return row_.values[i];
      names.push_back(axes_[i].name + " (" + std::string(internal::kind_name(axes_[i].kind)) + ")");
    }
    throw Error("There is no " + std::string(wanted) + " axis " + internal::in_quotes(name) +
                ". The axes are: " + (names.empty() ? "none" : internal::joined(names, ", ")) +
                ".");
  }

  void declare(double& total, double amount, std::string column) {
    total += amount;
    if (!column.empty()) add_counter(std::move(column), amount);
  }

  void add(Counter counter) {
    for (Counter& other : row_.counters) {
      if (other.name != counter.name) continue;
      other = std::move(counter);
      return;
    }
    row_.counters.push_back(std::move(counter));
  }

  internal::Gpu& gpu_;
  const std::vector<Axis>& axes_;
  Row& row_;
  Measure measure_;
  std::vector<internal::Owned<detail::cuda::Address>> memory_;
};

}  // namespace gpuwhy::bench
