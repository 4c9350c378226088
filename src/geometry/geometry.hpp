// Where each point of the detector lies as seen from the sample, in pyFAI's conventions.
#pragma once

#include <array>
#include <cmath>
#include <optional>

#include "base/shape.hpp"
#include "geometry/detector.hpp"

namespace ringfold {

/// What a PONI file describes. PONI is the point of normal incidence.
struct Geometry {
  Detector detector;
  double distance_m = 1;
  double poni1_m = 0;
  double poni2_m = 0;
  double rot1_rad = 0;
  double rot2_rad = 0;
  double rot3_rad = 0;
  std::optional<double> wavelength_m;
};

/// Metres from the sample; z runs along the beam.
struct Position {
  double x = 0;
  double y = 0;
  double z = 0;

  [[nodiscard]] double from_beam_m() const { return std::sqrt(x * x + y * y); }
  [[nodiscard]] double two_theta_rad() const { return std::atan2(from_beam_m(), z); }
  [[nodiscard]] double chi_rad() const { return std::atan2(y, x); }
};

/// A geometry applied to frames of one shape. Rows and columns are continuous: the centre of pixel
/// (i, j) is at (i + 0.5, j + 0.5).
class DetectorPlane {
 public:
  DetectorPlane(const Geometry& geometry, Shape shape);

  [[nodiscard]] Position position(double row, double column) const {
    const double a = rows_.offset_m(row);
    const double b = columns_.offset_m(column);
    const auto rotate = [&](const std::array<double, 3>& m) {
      return a * m[0] + b * m[1] + distance_m_ * m[2];
    };
    return {rotate(to_x_), rotate(to_y_), rotate(to_z_)};
  }

  /// Relative to a pixel at the PONI.
  [[nodiscard]] double solid_angle(double row, double column) const;

  /// Whether the orientation reverses the sense in which a pixel's corners go round.
  [[nodiscard]] bool mirrored() const { return rows_.flipped != columns_.flipped; }

 private:
  struct Axis {
    double pixel_m;
    double poni_m;
    double length;
    bool flipped;

    [[nodiscard]] double offset_m(double index) const {
      return (flipped ? length - index : index) * pixel_m - poni_m;
    }
  };

  Axis rows_;
  Axis columns_;
  double distance_m_;
  std::array<double, 3> to_x_{};
  std::array<double, 3> to_y_{};
  std::array<double, 3> to_z_{};
};

/// The share of the scattered intensity that polarization leaves. `factor` is 0 for an unpolarized
/// beam, 1 for a horizontally and -1 for a vertically polarized one.
double polarization(const Position& position, double factor);

}  // namespace ringfold
