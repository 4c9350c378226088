// A detector given as the four corners of each pixel.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "platform/buffer.hpp"
#include "platform/shape.hpp"

namespace ringfold {

/// In the detector's own frame, and in the order of pyFAI's files.
struct Corner {
  /// Away from the sample, beyond the plane in which the PONI lies.
  float height_m;
  float slow_m;
  float fast_m;

  [[nodiscard]] bool finite() const { return std::isfinite(height_m + slow_m + fast_m); }
};

/// At (row, column), (row + 1, column), (row + 1, column + 1) and (row, column + 1).
using PixelCorners = std::array<Corner, 4>;

struct CornerTable {
  Shape shape;
  Buffer<PixelCorners> pixels;

  [[nodiscard]] const PixelCorners& at(std::size_t row, std::size_t column) const {
    return pixels[row * shape.columns + column];
  }

  [[nodiscard]] bool flat() const {
    const auto raised = [](Corner corner) { return corner.finite() && corner.height_m != 0; };
    return std::ranges::none_of(
        pixels, [&](const PixelCorners& pixel) { return std::ranges::any_of(pixel, raised); });
  }
};

}  // namespace ringfold
