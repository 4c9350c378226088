// The pixels of a detector in radial and azimuthal coordinates.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "base/buffer.hpp"
#include "geometry/geometry.hpp"
#include "geometry/unit.hpp"
#include "plan/splitting.hpp"

namespace ringfold {

/// Holds only what `split` needs. Radial values are in the base unit. As in pyFAI, centres are
/// float64 and corners are rounded to float32.
class PixelOutlines {
 public:
  PixelOutlines(const DetectorPlane& plane, Shape shape, const Unit& unit, double wavelength_m,
                Split split, std::size_t threads);

  /// The radial interval over which the pixel is spread.
  [[nodiscard]] Interval extent(std::size_t row, std::size_t column) const {
    if (split_ == Split::no) return {centre(row, column), centre(row, column)};
    const auto [a, b, c, d] = corners(corner_radial_, row, column);
    const Interval spanned{std::min({a, b, c, d}), std::max({a, b, c, d})};
    if (split_ == Split::full) return spanned;
    const double middle = centre(row, column);
    const double reach = std::max(std::abs(spanned.low - middle), std::abs(spanned.high - middle));
    return {middle - reach, middle + reach};
  }

  /// For `full` splitting only.
  [[nodiscard]] Quadrilateral quadrilateral(std::size_t row, std::size_t column) const {
    Quadrilateral pixel{corners(corner_radial_, row, column),
                        corners(corner_chi_rad_, row, column)};
    unwrap_azimuth(pixel, mirrored_);
    return pixel;
  }

 private:
  [[nodiscard]] double centre(std::size_t row, std::size_t column) const {
    return centre_radial_[row * columns_ + column];
  }

  [[nodiscard]] std::array<double, 4> corners(const Buffer<float>& grid, std::size_t row,
                                              std::size_t column) const {
    const std::size_t top = row * (columns_ + 1) + column;
    const std::size_t bottom = top + columns_ + 1;
    return {grid[top], grid[bottom], grid[bottom + 1], grid[top + 1]};
  }

  std::size_t columns_;
  Split split_;
  bool mirrored_;
  Buffer<double> centre_radial_;
  /// Neighbours share their corners: these grids have one more row and column than the frame.
  Buffer<float> corner_radial_;
  Buffer<float> corner_chi_rad_;
};

}  // namespace ringfold
