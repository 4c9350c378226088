// Where each pixel of a detector lies as seen from the sample.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>

#include "geometry/distortion.hpp"
#include "geometry/geometry.hpp"
#include "geometry/parallax.hpp"
#include "platform/shape.hpp"

namespace ringfold {

/// A geometry applied to frames of one shape. Any number of threads may read it. A pixel whose
/// corners are not finite in the detector's table has no finite position or solid angle.
class DetectorSurface {
 public:
  /// The detector must give frames of this shape: see `read_out_as`.
  DetectorSurface(const Geometry& geometry, Shape shape, std::size_t threads);

  [[nodiscard]] Shape shape() const { return {rows_.pixels, columns_.pixels}; }
  [[nodiscard]] std::optional<double> wavelength_m() const { return wavelength_m_; }

  [[nodiscard]] Position centre(std::size_t row, std::size_t column) const {
    if (!plain_) return corrected_centre(row, column);
    return rotate(from_sample(grid_point(rows_.centre(row), columns_.centre(column))));
  }

  /// Relative to a pixel at the PONI.
  [[nodiscard]] double solid_angle(std::size_t row, std::size_t column) const;

  /// Of the angle between the ray and the pixel's normal.
  [[nodiscard]] double incidence_cosine(std::size_t row, std::size_t column) const;

  /// Whether a pixel's corners go round in the reverse sense, as seen from the sample.
  [[nodiscard]] bool mirrored() const { return mirrored_; }

  /// The pixels' corners form a grid, in which pixel (i, j) has the 2x2 points that start at
  /// (i, j) times this step: 1 where neighbours share their corners, and otherwise 2.
  [[nodiscard]] std::size_t corner_step() const { return table_ ? 2 : 1; }

  /// A point of that grid. `rounded` takes its place on the detector in float32.
  [[nodiscard]] Position corner(std::size_t row, std::size_t column, bool rounded) const {
    if (!plain_ || rounded) return corrected_corner(row, column, rounded);
    return rotate(from_sample(grid_point(rows_.edge(row), columns_.edge(column))));
  }

 private:
  /// Turns the frames' rows or columns into half pixels from the detector's origin.
  struct Axis {
    double pixel_m;
    double poni_m;
    std::size_t pixels;
    bool flipped;

    [[nodiscard]] std::size_t edge(std::size_t index) const {
      return 2 * (flipped ? pixels - index : index);
    }
    [[nodiscard]] std::size_t centre(std::size_t index) const {
      return 2 * (flipped ? pixels - 1 - index : index) + 1;
    }
    [[nodiscard]] double at_m(std::size_t half) const {
      return static_cast<double>(static_cast<std::ptrdiff_t>(half)) / 2 * pixel_m;
    }
  };

  /// Along the detector's own axes.
  struct Point {
    double slow_m;
    double fast_m;
    double height_m;
  };

  [[nodiscard]] Point grid_point(std::size_t half_row, std::size_t half_column) const {
    return {rows_.at_m(half_row), columns_.at_m(half_column), 0};
  }

  [[nodiscard]] Point from_sample(const Point& point) const {
    return {point.slow_m - rows_.poni_m, point.fast_m - columns_.poni_m,
            distance_m_ + point.height_m};
  }

  [[nodiscard]] Position rotate(const Point& point) const {
    const auto along = [&](const std::array<double, 3>& axis) {
      return point.slow_m * axis[0] + point.fast_m * axis[1] + point.height_m * axis[2];
    };
    return {along(to_x_), along(to_y_), along(to_z_)};
  }

  [[nodiscard]] Position corrected_centre(std::size_t row, std::size_t column) const;
  [[nodiscard]] Position corrected_corner(std::size_t row, std::size_t column, bool rounded) const;
  /// From the sample to where a photon entered the sensor.
  [[nodiscard]] Point entry_point(const Point& recorded, bool rounded) const;
  [[nodiscard]] Point distorted_point(std::size_t half_row, std::size_t half_column,
                                      bool rounded) const;
  [[nodiscard]] Point centre_point(std::size_t row, std::size_t column) const;
  [[nodiscard]] Point corner_point(std::size_t row, std::size_t column, bool rounded) const;
  [[nodiscard]] const PixelCorners& table_pixel(std::size_t row, std::size_t column) const;
  /// Of the angle of incidence on a pixel of the table. Negative if the table mirrors the pixel.
  [[nodiscard]] double table_cosine(std::size_t row, std::size_t column) const;
  [[nodiscard]] bool table_is_mirrored(std::size_t threads) const;

  Axis rows_;
  Axis columns_;
  double distance_m_;
  std::optional<double> wavelength_m_;
  std::array<double, 3> to_x_{};
  std::array<double, 3> to_y_{};
  std::array<double, 3> to_z_{};
  std::shared_ptr<const CornerTable> table_;
  std::optional<Distortion> distortion_;
  std::optional<Parallax> parallax_;
  /// Whether it has none of those three.
  bool plain_;
  bool curved_;
  bool mirrored_;
};

}  // namespace ringfold
