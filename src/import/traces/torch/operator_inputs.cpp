#include "import/traces/torch/operator_inputs.hpp"

#include <numeric>

#include "base/text.hpp"
#include "model/element_bytes.hpp"

namespace gpuwhy {
namespace {

/// From "8,16" or "[8, 16]".
Sizes sizes_in(std::string_view text) {
  Sizes sizes;
  if (contains(text, "|")) return sizes;
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  for (const std::string_view part : split(text, ',')) {
    if (!part.empty()) sizes.push_back(parse_number(part));
  }
  return sizes;
}

std::string_view item_of(const std::vector<std::string_view>& list, std::size_t input) {
  return input < list.size() ? list[input] : "";
}

}  // namespace

double product_of(const Sizes& sizes, std::size_t from) {
  return std::accumulate(sizes.begin() + static_cast<std::ptrdiff_t>(std::min(from, sizes.size())),
                         sizes.end(), 1.0, std::multiplies());
}

OperatorInputs::OperatorInputs(const TorchFields& fields)
    : sizes_(split(fields.input_sizes, ';')),
      strides_(split(fields.input_strides, ';')),
      types_(split(fields.input_types, ';')),
      values_(split(fields.input_values, ';')) {}

Sizes OperatorInputs::sizes(std::size_t input) const { return sizes_in(item_of(sizes_, input)); }

Sizes OperatorInputs::strides(std::size_t input) const {
  return sizes_in(item_of(strides_, input));
}

double OperatorInputs::size(std::size_t input, std::size_t from_end) const {
  const Sizes all = sizes(input);
  return from_end <= all.size() ? all[all.size() - from_end] : kMissing;
}

double OperatorInputs::elements(std::size_t input) const {
  const Sizes all = sizes(input);
  return all.empty() ? 0 : product_of(all);
}

double OperatorInputs::listed_elements(std::size_t input) const {
  double total = 0;
  for (const std::string_view tensor : split(item_of(sizes_, input), '|')) {
    if (const Sizes all = sizes_in(tensor); !all.empty()) total += product_of(all);
  }
  return total;
}

double OperatorInputs::width(std::size_t input) const {
  return element_bytes(item_of(types_, input));
}

double OperatorInputs::bytes(std::size_t input) const {
  Sizes all = sizes(input);
  if (all.empty()) return 0;
  const Sizes strides = this->strides(input);
  for (std::size_t i = 0; i < std::min(all.size(), strides.size()); ++i) {
    if (strides[i] == 0) all[i] = std::min(all[i], 1.0);
  }
  return product_of(all) * width(input);
}

double OperatorInputs::bytes_of_first(std::size_t inputs) const {
  double total = 0;
  for (std::size_t i = 0; i < inputs; ++i) total += bytes(i);
  return total;
}

std::string_view OperatorInputs::value(std::size_t input) const { return item_of(values_, input); }

double OperatorInputs::setting(std::size_t input, std::size_t axis) const {
  const Sizes values = sizes_in(value(input));
  return values.empty() ? kMissing : values[std::min(axis, values.size() - 1)];
}

}  // namespace gpuwhy
