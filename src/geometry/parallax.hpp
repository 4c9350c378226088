// A slanting photon is recorded beyond the point at which it entered the sensor.
#pragma once

#include <vector>

#include "geometry/geometry.hpp"

namespace ringfold {

class Parallax {
 public:
  /// Refuses a geometry without a known sensor, a wavelength or a flat detector.
  explicit Parallax(const Geometry& geometry);

  /// For a photon recorded this far from the PONI: the distance at which it entered, over that one.
  [[nodiscard]] double contraction(double radius_m) const;

 private:
  /// At one of the evenly spaced angles of incidence.
  struct Node {
    double sine;
    /// From where a photon is recorded to where it entered, so never above 0.
    double shift_m;
  };

  double distance_m_;
  std::vector<Node> nodes_;
};

}  // namespace ringfold
