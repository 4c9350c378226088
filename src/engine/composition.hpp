// The frames of which one row is made: summed ones, those of several geometries, or variances.
#pragma once

#include <cstddef>
#include <string>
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

/// The composite is float32, with NaN where any ingredient is invalid, and 0 beside a narrow one.
/// Values are added in float64 and in this order, so it has the same bits wherever it is made.
struct Composition {
  Shape shape;
  /// These are sorted by their first row, and cover all rows.
  std::vector<Ingredient> ingredients;
};

/// A composite's invalid pixels are NaN already. This takes no value for a marker, even 2^32.
inline constexpr InvalidPixels kInvalidInComposites{.negatives = Negatives::signal,
                                                    .as_pyfai = true};

/// Returns the composite, or else the first ingredient that has a fault. They may be in any order.
Frame compose(std::vector<Ingredient> ingredients, Shape shape);

/// Words the damage of an ingredient as that of its composite.
inline std::string damage_within(const Frame& ingredient, const std::string& reason) {
  return "in " + ingredient.place() + ": " + reason;
}

}  // namespace ringfold
