#pragma once

// What the objects of a PyTorch trace mean.

#include "import/traces/trace_builder.hpp"

namespace gpuwhy {

/// The wanted members of one object, at any depth, as text. An array's are joined by commas.
struct TorchFields {
  std::string phase, category, name, start_us, duration_us, process, thread;
  std::string device, stream, correlation, bytes, grid, block, registers, shared_bytes;
  std::string blocks_per_sm;
  std::string id, memory_bytes, major, minor, sm_count;                  ///< Of a device.
  std::string group_name, group_ranks, elements_in, elements_out, type;  ///< Of a collective.
  std::string sequence;
  /// Of an operator. A semicolon ends each input, and a bar each tensor of a list.
  std::string input_sizes, input_strides, input_types, input_values;
  std::string rank, world_size;

  /// Null for a key that is not wanted, or that has come before.
  std::string* unset_field(std::string_view key);
  void clear();
};

/// A double would round microseconds since 1970 to a quarter.
long double exact_number(const std::string& text);

void add_torch_event(const TorchFields& fields, TraceBuilder& trace);
void add_torch_device(const TorchFields& fields, TraceBuilder& trace);
void add_torch_job(const TorchFields& fields, TraceBuilder& trace);

}  // namespace gpuwhy
