#pragma once

// One GPU and one stream, through CUDA's driver. The runtime shares this context, so users' own
// launches mix freely with these.

#include <functional>
#include <gpuwhy/bench/error.hpp>
#include <gpuwhy/bench/results.hpp>
#include <gpuwhy/detail/cuda.hpp>
#include <map>
#include <memory>

namespace gpuwhy::bench::internal {

namespace cuda = detail::cuda;

struct OutOfMemory : Error {
  using Error::Error;
};

inline const cuda::Api& driver() {
  static const cuda::Api api;
  return api;
}

inline void check(cuda::Status status, std::string_view action) {
  if (status == cuda::kSuccess) return;
  const std::string text =
      "CUDA could not " + std::string(action) + ": " + driver().describe(status) + ".";
  if (status == cuda::kOutOfMemory) throw OutOfMemory(text);
  throw Error(text);
}

/// Throws if there is none.
inline int count_devices() {
  const std::string remedy =
      " On a cluster, ask for a GPU node; in a container, pass the GPU in. --list needs none.";
  if (driver().library == nullptr)
    throw Error("No GPU to run on: NVIDIA's driver (libcuda.so.1) was not found." + remedy);
  int count = 0;
  cuda::Status status = driver().init(0);
  if (status == cuda::kSuccess) status = driver().device_count(&count);
  if (count > 0) return count;
  throw Error("No GPU to run on: " +
              (status == cuda::kSuccess ? "CUDA shows none" : driver().describe(status)) +
              ". See CUDA_VISIBLE_DEVICES." + remedy);
}

inline Device describe_device(int id) {
  const auto attribute = [&](int which) {
    int value = 0;
    driver().attribute(&value, which, id);
    return value;
  };
  const auto mhz = [&](int which) {
    return attribute(which) > 0 ? attribute(which) / 1e3 : kNotMeasured;
  };
  Device device;
  std::array<char, 256> name{};
  cuda::Uuid uuid{};
  check(driver().name(name.data(), static_cast<int>(name.size()) - 1, id), "describe the GPU");
  driver().memory_bytes(&device.memory_bytes, id);
  device.id = id;
  device.name = name.data();
  if (driver().uuid(&uuid, id) == cuda::kSuccess)
    device.uuid =
        (device.name.find(" MIG ") == std::string::npos ? "GPU" : "MIG") + cuda::uuid_digits(uuid);
  device.major = attribute(cuda::kAttributeMajor);
  device.minor = attribute(cuda::kAttributeMinor);
  device.sm_count = attribute(cuda::kAttributeSmCount);
  device.l2_bytes = static_cast<std::size_t>(attribute(cuda::kAttributeL2Bytes));
  device.sm_clock_mhz = mhz(cuda::kAttributeClockKhz);
  device.memory_clock_mhz = mhz(cuda::kAttributeMemoryClockKhz);
  device.memory_bus_bits = attribute(cuda::kAttributeMemoryBusBits);
  if (device.memory_bus_bits > 0)
    device.dram_peak_bytes_s = 2e6 * device.memory_clock_mhz * device.memory_bus_bits / 8;
  device.blocks_per_sm = attribute(cuda::kAttributeBlocksPerSm);
  device.threads_per_sm = attribute(cuda::kAttributeThreadsPerSm);
  device.threads_per_block = attribute(cuda::kAttributeThreadsPerBlock);
  device.registers_per_sm = attribute(cuda::kAttributeRegistersPerSm);
  device.registers_per_block = attribute(cuda::kAttributeRegistersPerBlock);
  device.shared_bytes_per_sm = attribute(cuda::kAttributeSharedBytesPerSm);
  device.shared_bytes_per_block = attribute(cuda::kAttributeSharedBytesPerBlock);
  device.ecc = attribute(cuda::kAttributeEcc) != 0;
  return device;
}

/// Something of the driver's, given back when the last copy goes.
template <class Handle>
using Owned = std::shared_ptr<const Handle>;

template <class Handle, class Release>
Owned<Handle> own(Handle handle, Release release) {
  return {new Handle(handle), [release](const Handle* held) {
            release(*held);
            delete held;
          }};
}

class Gpu {
 public:
  /// Makes a stream unless one is given.
  explicit Gpu(int id, std::optional<cuda::Stream> stream = std::nullopt)
      : device_(describe_device(id)) {
    check(driver().primary_context(&context_, id), "open the GPU");
    select();
    cuda::Stream made = nullptr;
    // Not a non-blocking one, so that work on the default stream is timed too.
    if (!stream) check(driver().create_stream(&made, 0), "create a stream");
    stream_ = stream ? std::make_shared<cuda::Stream>(*stream) : own(made, driver().destroy_stream);
  }

  void select() const { check(driver().set_context(context_), "open the GPU"); }
  const Device& device() const { return device_; }
  cuda::Stream stream() const { return *stream_; }

  /// Zeroed.
  Owned<cuda::Address> allocate(std::size_t bytes) const {
    cuda::Address address = 0;
    check(driver().allocate(&address, std::max<std::size_t>(bytes, 1)),
          "allocate " + std::to_string(bytes >> 20) + " MiB");
    Owned<cuda::Address> memory = own(address, driver().release);
    set_bytes(address, 0, bytes);
    wait();
    return memory;
  }

  void set_bytes(cuda::Address address, unsigned char value, std::size_t bytes) const {
    check(driver().set_bytes(address, value, bytes, stream()), "set memory");
  }

  /// The driver compiles each `ptx` once, and loads the kernel now rather than at its launch.
  cuda::Kernel kernel(const std::string& ptx, const char* name) {
    Owned<cuda::Module>& module = modules_[ptx];
    if (!module) {
      cuda::Module loaded = nullptr;
      check(driver().load_module(&loaded, ptx.c_str()), "compile the built-in kernels");
      module = own(loaded, driver().unload_module);
    }
    cuda::Kernel found = nullptr;
    check(driver().kernel(&found, *module, name), "load a kernel");
    return found;
  }

  template <class... Args>
  void launch(cuda::Kernel kernel, std::size_t blocks, unsigned threads, Args... args) const {
    std::array<void*, sizeof...(Args) + 1> pointers = {static_cast<void*>(&args)...};
    check(driver().launch(kernel, static_cast<unsigned>(blocks), 1, 1, threads, 1, 1, 0, stream(),
                          pointers.data(), nullptr),
          "launch a kernel");
  }

  void wait() const { check(driver().wait_for_stream(stream()), "finish the work"); }

  /// Records the event with this number.
  void mark(std::size_t number) {
    while (events_.size() <= number) {
      cuda::Event event = nullptr;
      check(driver().create_event(&event, 0), "create an event");
      events_.push_back(own(event, driver().destroy_event));
    }
    check(driver().record_event(*events_[number], stream()), "record an event");
  }

  void wait_for_mark(std::size_t number) const {
    check(driver().wait_for_event(*events_[number]), "finish the work");
  }

  bool has_reached(std::size_t mark) const {
    const cuda::Status status = driver().query_event(*events_[mark]);
    if (status != cuda::kNotReady) check(status, "finish the work");
    return status == cuda::kSuccess;
  }

  double seconds_between(std::size_t first, std::size_t second) const {
    float ms = 0;
    check(driver().elapsed_ms(&ms, *events_[first], *events_[second]), "time the work");
    return ms * 1e-3;
  }

  /// A function that launches, as one graph, what `work` queues.
  std::function<void()> capture(const std::function<void()>& work) const {
    cuda::Graph graph = nullptr;
    check(driver().begin_capture(stream(), cuda::kCaptureThreadLocal), "capture a graph");
    try {
      work();
    } catch (...) {
      if (driver().end_capture(stream(), &graph) == cuda::kSuccess) driver().destroy_graph(graph);
      throw;
    }
    check(driver().end_capture(stream(), &graph),
          "capture a graph, for which the work must stay on its stream and not synchronise");
    const auto captured = own(graph, driver().destroy_graph);
    cuda::RunnableGraph runnable = nullptr;
    check(driver().instantiate(&runnable, *captured, 0), "instantiate the graph");
    return [on = stream_, held = own(runnable, driver().destroy_runnable_graph)] {
      check(driver().launch_graph(*held, *on), "launch the graph");
    };
  }

 private:
  Device device_;
  cuda::Context context_ = nullptr;
  Owned<cuda::Stream> stream_;
  std::map<std::string, Owned<cuda::Module>> modules_;
  std::vector<Owned<cuda::Event>> events_;
};

}  // namespace gpuwhy::bench::internal
