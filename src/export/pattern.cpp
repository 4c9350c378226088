#include "export/pattern.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ringfold {

void MeanOfFrames::add(const Bins& frame, double weight) {
  sums_.resize(frame.intensity.size());
  weights_.resize(frame.intensity.size());
  variances_.resize(frame.sigma.size());
  for (std::size_t bin = 0; bin < sums_.size(); ++bin) {
    if (std::isnan(frame.intensity[bin])) continue;
    sums_[bin] += weight * frame.intensity[bin];
    if (!variances_.empty()) variances_[bin] += std::pow(weight * frame.sigma[bin], 2);
    weights_[bin] += weight;
  }
}

Bins MeanOfFrames::result() const {
  Bins mean{sums_, variances_};
  for (std::size_t bin = 0; bin < sums_.size(); ++bin) {
    const double weight =
        weights_[bin] > 0 ? weights_[bin] : std::numeric_limits<double>::quiet_NaN();
    mean.intensity[bin] /= weight;
    if (!variances_.empty()) mean.sigma[bin] = std::sqrt(variances_[bin]) / weight;
  }
  return mean;
}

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
