// A spline applied to a grid of pixels.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "geometry/spline.hpp"
#include "platform/shape.hpp"

namespace ringfold {

/// Points are counted in half pixels: pixel (i, j) has its first corner at (2i, 2j) and its centre
/// at (2i + 1, 2j + 1). Results are in pixels, after binning.
class Distortion {
 public:
  Distortion(const Spline& spline, Shape binning, Shape shape);

  /// Where the point truly lies.
  [[nodiscard]] double row_of(std::size_t half_row, std::size_t half_column) const {
    return static_cast<double>(half_row) / 2 + row_shift_.at(half_row, half_column);
  }
  [[nodiscard]] double column_of(std::size_t half_row, std::size_t half_column) const {
    return static_cast<double>(half_column) / 2 + column_shift_.at(half_row, half_column);
  }

  /// The true height times the true width of the pixel with this centre.
  [[nodiscard]] double stretch(std::size_t half_row, std::size_t half_column) const {
    return (row_of(half_row + 1, half_column) - row_of(half_row - 1, half_column)) *
           (column_of(half_row, half_column + 1) - column_of(half_row, half_column - 1));
  }

 private:
  /// The four B-splines that are not 0 at a point of an axis.
  struct Basis {
    std::size_t first;
    std::array<double, 4> weights;
  };

  class Shift {
   public:
    /// `pixel` is the size of a binned pixel in the direction of the shift.
    Shift(const SplineSurface& surface, Shape binning, Shape shape, std::size_t pixel);
    [[nodiscard]] double at(std::size_t half_row, std::size_t half_column) const;

   private:
    std::vector<Basis> rows_;
    std::vector<Basis> columns_;
    std::size_t stride_;
    std::vector<double> coefficients_;
  };

  static std::vector<Basis> bases(const std::vector<float>& knots, std::size_t pixels,
                                  std::size_t binning);

  Shift row_shift_;
  Shift column_shift_;
};

}  // namespace ringfold
