#include "geometry/geometry.hpp"

namespace ringfold {

double polarization(const Position& position, double factor, double offset_rad) {
  // cos²2θ is z²/R², cos 2χ · sin²2θ is (x² − y²)/R², and sin 2χ · sin²2θ is 2xy/R².
  const double xx = position.x * position.x;
  const double yy = position.y * position.y;
  const double zz = position.z * position.z;
  double anisotropy = xx - yy;
  if (offset_rad != 0) {
    anisotropy = anisotropy * std::cos(2 * offset_rad) -
                 2 * position.x * position.y * std::sin(2 * offset_rad);
  }
  return 0.5 * (1 + (zz - factor * anisotropy) / (xx + yy + zz));
}

}  // namespace ringfold
