#pragma once

#include <map>

#include "model/recording.hpp"

namespace gpuwhy {

/// Numbers the shapes of one trace, and describes each to the sink when it first appears.
class ShapeNumbers {
 public:
  explicit ShapeNumbers(RecordingSink& sink) : sink_(sink) {}

  /// Grids are rounded, and at last names dropped, before the shapes would pass `kMostShapes`.
  std::uint32_t number(Shape shape);

  /// What that cost, as a warning; empty if nothing.
  std::string warning() const;

 private:
  RecordingSink& sink_;
  std::map<Shape, std::uint32_t> numbers_;
  bool rounded_ = false;
  bool lumped_ = false;
};

}  // namespace gpuwhy
