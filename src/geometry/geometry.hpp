// A detector's place as seen from the sample, in pyFAI's conventions.
#pragma once

#include <cmath>
#include <optional>

#include "geometry/detector.hpp"
#include "platform/shape.hpp"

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
  /// Whether to correct for the depth at which the sensor absorbs photons.
  bool parallax = false;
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

/// The share of the scattered intensity that polarization leaves. `factor` is 0 for an unpolarized
/// beam, 1 for a horizontally and -1 for a vertically polarized one. `offset_rad` is added to χ.
double polarization(const Position& position, double factor, double offset_rad);

}  // namespace ringfold
