// A row that is made of several frames: summed ones, those of several geometries, or variances.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/pixel_rule.hpp"
#include "input/frame.hpp"
#include "platform/shape.hpp"

namespace ringfold {

/// Names a frame, and the rows of the composite to which it is added.
struct Ingredient {
  Frame frame;
  Shape shape;
  std::size_t first_row;
  InvalidPixels invalid_pixels;
};

/// Returns a float32 frame of `shape` with NaN where any ingredient is invalid, or else the first
/// ingredient that has a fault. `overlapping` says whether some go to the same rows.
Frame compose(std::vector<Ingredient> ingredients, Shape shape, bool overlapping);

}  // namespace ringfold
