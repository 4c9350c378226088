#include "export/pattern.hpp"

#include <cmath>
#include <limits>

namespace ringfold {

void MeanOfFrames::add(const Bins& frame) {
  sums_.resize(frame.intensity.size());
  counts_.resize(frame.intensity.size());
  variances_.resize(frame.sigma.size());
  for (std::size_t bin = 0; bin < sums_.size(); ++bin) {
    if (std::isnan(frame.intensity[bin])) continue;
    sums_[bin] += frame.intensity[bin];
    if (!variances_.empty()) variances_[bin] += frame.sigma[bin] * frame.sigma[bin];
    ++counts_[bin];
  }
}

Bins MeanOfFrames::result() const {
  Bins mean{sums_, variances_};
  for (std::size_t bin = 0; bin < sums_.size(); ++bin) {
    const double count = counts_[bin] > 0 ? counts_[bin] : std::numeric_limits<double>::quiet_NaN();
    mean.intensity[bin] /= count;
    if (!variances_.empty()) mean.sigma[bin] = std::sqrt(variances_[bin]) / count;
  }
  return mean;
}

TextPattern make_pattern(const Bins& bins, const std::vector<double>& x, std::size_t sector,
                         bool with_errors) {
  TextPattern pattern;
  for (std::size_t index = 0; index < x.size(); ++index) {
    const std::size_t bin = sector * x.size() + index;
    const double intensity = bins.intensity[bin];
    if (std::isnan(intensity)) continue;
    const double sigma = with_errors ? bins.sigma[bin] : 0;
    // Such a point would get an infinite weight, and GSAS-II stops reading at it.
    if (with_errors && sigma == 0 && intensity != 0) {
      ++pattern.without_error;
    } else {
      pattern.points.push_back({x[index], intensity, sigma});
    }
  }
  return pattern;
}

}  // namespace ringfold
