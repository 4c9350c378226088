#include "geometry/unit.hpp"

#include <cmath>

namespace ringfold {

double two_theta_rad(const Position& position, double /*wavelength_m*/) {
  return position.two_theta_rad();
}

double q_per_nm(const Position& position, double wavelength_m) {
  // sin²θ = (R − z)/2R. In front of the sample, R − z is rewritten so that nothing cancels.
  const double across_m2 = position.x * position.x + position.y * position.y;
  const double range_m = std::sqrt(across_m2 + position.z * position.z);
  const double behind_m =
      position.z > 0 ? across_m2 / (range_m + position.z) : range_m - position.z;
  return 4e-9 * std::numbers::pi / wavelength_m * std::sqrt(behind_m / (2 * range_m));
}

}  // namespace ringfold
