// Where each pixel of a detector lies as seen from the sample.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "base/shape.hpp"
#include "geometry/geometry.hpp"

namespace ringfold {

/// A geometry applied to frames of one shape. Any number of threads may read it.
class DetectorSurface {
 public:
  /// The detector must give frames of this shape: see `read_out_as`.
  DetectorSurface(const Geometry& geometry, Shape shape, std::size_t threads);

  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] std::optional<double> wavelength_m() const { return wavelength_m_; }

  [[nodiscard]] Position centre(std::size_t row, std::size_t column) const {
    return place(rows_.at_m(static_cast<double>(row) + 0.5),
                 columns_.at_m(static_cast<double>(column) + 0.5));
  }

  /// Relative to a pixel at the PONI.
  [[nodiscard]] double solid_angle(std::size_t row, std::size_t column) const;

  /// Whether the orientation reverses the sense in which a pixel's corners go round.
  [[nodiscard]] bool mirrored() const { return rows_.flipped != columns_.flipped; }

  /// The pixels' corners form a grid, in which pixel (i, j) has the 2x2 points that start at
  /// (i, j) times this step: 1 where neighbours share their corners, and otherwise 2.
  [[nodiscard]] std::size_t corner_step() const { return corner_step_; }

  /// A point of that grid. `rounded` first rounds its place on the detector to float32.
  [[nodiscard]] Position corner(std::size_t row, std::size_t column, bool rounded) const {
    const double slow_m = rows_.at_m(static_cast<double>(row));
    const double fast_m = columns_.at_m(static_cast<double>(column));
    return rounded ? place(static_cast<float>(slow_m), static_cast<float>(fast_m))
                   : place(slow_m, fast_m);
  }

 private:
  struct Axis {
    double pixel_m;
    double poni_m;
    double length;
    bool flipped;

    [[nodiscard]] double at_m(double index) const {
      return (flipped ? length - index : index) * pixel_m;
    }
  };

  [[nodiscard]] Position place(double slow_m, double fast_m) const {
    const double a = slow_m - rows_.poni_m;
    const double b = fast_m - columns_.poni_m;
    const auto rotate = [&](const std::array<double, 3>& m) {
      return a * m[0] + b * m[1] + distance_m_ * m[2];
    };
    return {rotate(to_x_), rotate(to_y_), rotate(to_z_)};
  }

  Shape shape_;
  std::optional<double> wavelength_m_;
  std::size_t corner_step_ = 1;
  Axis rows_{};
  Axis columns_{};
  double distance_m_;
  std::array<double, 3> to_x_{};
  std::array<double, 3> to_y_{};
  std::array<double, 3> to_z_{};
};

}  // namespace ringfold
