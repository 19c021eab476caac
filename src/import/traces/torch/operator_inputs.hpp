#pragma once

// The sizes, types and values of a PyTorch operator's inputs.

#include <vector>

#include "import/traces/torch/torch_events.hpp"

namespace gpuwhy {

using Sizes = std::vector<double>;

double product_of(const Sizes& sizes, std::size_t from = 0);

/// What is missing, or of another rank than expected, gives `kMissing`, and so no demand.
class OperatorInputs {
 public:
  explicit OperatorInputs(const TorchFields& fields);

  std::size_t count() const { return types_.size(); }
  /// Empty for a number, and for a list of tensors.
  Sizes sizes(std::size_t input) const;
  /// Empty too in older traces.
  Sizes strides(std::size_t input) const;
  /// Counted from the last, which is 1.
  double size(std::size_t input, std::size_t from_end) const;
  double elements(std::size_t input) const;
  /// Of all the tensors in a list. The profiler leaves out the sizes of more than 30.
  double listed_elements(std::size_t input) const;
  double width(std::size_t input) const;

  /// A tensor that is expanded repeats the same bytes.
  double bytes(std::size_t input) const;
  double bytes_of_first(std::size_t inputs) const;
  double all_bytes() const { return bytes_of_first(count()); }

  std::string_view value(std::size_t input) const;
  /// From a setting such as a stride, which may have one number for all axes.
  double setting(std::size_t input, std::size_t axis = 0) const;

 private:
  std::vector<std::string_view> sizes_, strides_, types_, values_;
};

}  // namespace gpuwhy
