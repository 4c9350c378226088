// The pixels of a detector in radial and azimuthal coordinates.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "geometry/pixel_coordinate.hpp"
#include "plan/splitting.hpp"

namespace ringfold {

/// Holds only what `split` needs. Radial values are in the base unit. As in pyFAI, centres are
/// float64 and corners are rounded to float32.
class PixelOutlines {
 public:
  PixelOutlines(const DetectorSurface& surface, const Unit& unit, Split split, std::size_t threads)
      : split_(split),
        mirrored_(surface.mirrored()),
        radial_(surface, unit, {}, {split != Split::full, split != Split::no}, threads),
        chi_rad_(surface, kChiRad, {}, {false, split == Split::full}, threads) {}

  /// The radial interval over which the pixel is spread.
  [[nodiscard]] Interval extent(std::size_t row, std::size_t column) const {
    if (split_ == Split::no) return {radial_.centre(row, column), radial_.centre(row, column)};
    const auto [a, b, c, d] = radial_.corners(row, column);
    const Interval spanned{std::min({a, b, c, d}), std::max({a, b, c, d})};
    if (split_ == Split::full) return spanned;
    const double middle = radial_.centre(row, column);
    const double reach = std::max(std::abs(spanned.low - middle), std::abs(spanned.high - middle));
    return {middle - reach, middle + reach};
  }

  /// For `full` splitting only.
  [[nodiscard]] Quadrilateral quadrilateral(std::size_t row, std::size_t column) const {
    Quadrilateral pixel{radial_.corners(row, column), chi_rad_.corners(row, column)};
    unwrap_azimuth(pixel, mirrored_);
    return pixel;
  }

 private:
  Split split_;
  bool mirrored_;
  PixelCoordinate radial_;
  PixelCoordinate chi_rad_;
};

}  // namespace ringfold
