// Fit2D's description of how a fibre-optic taper distorts an image.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "platform/shape.hpp"

namespace ringfold {

/// A bicubic B-spline. Its numbers are float32, as in pyFAI.
struct SplineSurface {
  std::vector<float> column_knots;
  std::vector<float> row_knots;
  /// The index along the rows runs fastest.
  std::vector<float> coefficients;
};

/// Places and shifts are in unbinned pixels.
struct Spline {
  /// The valid region.
  double first_row = 0;
  double first_column = 0;
  double end_row = 0;
  double end_column = 0;
  double pixel1_m = 0;
  double pixel2_m = 0;
  SplineSurface row_shift;
  SplineSurface column_shift;

  [[nodiscard]] Shape shape() const {
    return {static_cast<std::size_t>(end_row - first_row),
            static_cast<std::size_t>(end_column - first_column)};
  }
};

/// `path` only names the text in messages.
Spline parse_spline(std::string_view content, const std::string& path);

}  // namespace ringfold
