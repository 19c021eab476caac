#include "model/shape_numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace gpuwhy {
namespace {

constexpr std::size_t kMostExactShapes = kMostShapes / 2;
constexpr std::size_t kMostNamedShapes = kMostShapes - 16;  // The rest are for copies and "other".
constexpr std::size_t kMostNameBytes = 2048;

/// The same number of blocks to within an eighth, in one dimension.
Extent rounded(const Extent& grid) {
  const auto blocks = static_cast<std::uint32_t>(std::min(or_else(volume(grid), 0), 2e9));
  const int dropped_bits =
      std::max(std::numeric_limits<decltype(blocks)>::digits - std::countl_zero(blocks) - 4, 0);
  return {blocks >> dropped_bits << dropped_bits, 1, 1};
}

}  // namespace

std::uint32_t ShapeNumbers::number(Shape shape) {
  if (shape.kind != EventKind::kKernel) shape = {.kind = shape.kind, .pageable = shape.pageable};
  if (shape.name.size() > kMostNameBytes) shape.name.resize(kMostNameBytes);
  const auto is_one_too_many = [&](std::size_t most) {
    return shape.kind == EventKind::kKernel && numbers_.size() >= most && !numbers_.contains(shape);
  };
  if (is_one_too_many(kMostExactShapes)) {
    shape.grid = rounded(shape.grid);
    rounded_ = true;
  }
  if (is_one_too_many(kMostNamedShapes)) {
    shape = {.name = "other kernels"};
    lumped_ = true;
  }
  const auto [entry, added] =
      numbers_.try_emplace(std::move(shape), static_cast<std::uint32_t>(numbers_.size()));
  if (added) sink_.on_shape(entry->second, entry->first);
  return entry->second;
}

std::string ShapeNumbers::warning() const {
  if (!rounded_) return "";
  return fmt::format(
      "There were over {} different kernels and grids, so later grids were rounded{}. Trace a "
      "shorter run for exact ones.",
      kMostExactShapes, lumped_ ? " and the last kernels are listed as 'other kernels'" : "");
}

}  // namespace gpuwhy
