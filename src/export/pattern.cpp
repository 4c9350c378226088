#include "export/pattern.hpp"

#include <algorithm>
#include <cmath>

namespace ringfold {

TextPattern make_pattern(const Bins& bins, const std::vector<double>& x, std::size_t sector,
                         bool with_errors) {
  TextPattern pattern;
  for (std::size_t index = 0; index < x.size(); ++index) {
    const std::size_t bin = sector * x.size() + index;
    const double intensity = bins.intensity[bin];
    if (std::isnan(intensity) || std::isnan(x[index])) continue;
    const double sigma = with_errors ? bins.sigma[bin] : 0;
    // Such a point would get an infinite weight, and GSAS-II stops reading at it.
    if (with_errors && sigma == 0 && intensity != 0) {
      ++pattern.without_error;
    } else {
      pattern.points.push_back({x[index], intensity, sigma});
    }
  }
  if (!std::ranges::is_sorted(pattern.points, {}, &TextPoint::x))
    std::ranges::reverse(pattern.points);
  return pattern;
}

}  // namespace ringfold
