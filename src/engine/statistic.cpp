#include "engine/statistic.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ringfold {
namespace {

double normal_density(double z) { return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi); }

/// By bisection, since the standard library has erfc and not its inverse.
double normal_quantile(double share) {
  double low = -9;
  double high = 9;
  for (int step = 0; step < 60; ++step) {
    const double middle = (low + high) / 2;
    (std::erfc(-middle / std::numbers::sqrt2) / 2 < share ? low : high) = middle;
  }
  return low;
}

}  // namespace

double quantile_error_factor(double low_quantile, double high_quantile) {
  const double width = high_quantile - low_quantile;
  // The formula for a band loses its digits on the way to that for a single quantile.
  if (width < 1e-3) {
    // The factor grows without bound towards the lowest and the highest pixel.
    const double share = std::clamp(low_quantile + width / 2, 1e-3, 1 - 1e-3);
    return std::sqrt(share * (1 - share)) / normal_density(normal_quantile(share));
  }
  // These are the moments of a unit normal variable that is clamped to the two quantiles.
  const double low = normal_quantile(low_quantile);
  const double high = normal_quantile(high_quantile);
  const double mean =
      low * low_quantile + normal_density(low) - normal_density(high) + high * (1 - high_quantile);
  const double square = low * low * low_quantile + width + low * normal_density(low) -
                        high * normal_density(high) + high * high * (1 - high_quantile);
  return std::sqrt(square - mean * mean) / width;
}

}  // namespace ringfold
