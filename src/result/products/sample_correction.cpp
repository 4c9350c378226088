#include "result/products/sample_correction.hpp"

#include <algorithm>
#include <cmath>

#include "result/row_factors.hpp"

namespace ringfold {

SampleCorrection::SampleCorrection(const OutputDescription& output)
    : excess_path_(output.excess_path.begin(), output.excess_path.end()),
      background_(output.background.intensity.begin(), output.background.intensity.end()),
      background_errors_(output.background.sigma.begin(), output.background.sigma.end()),
      empty_(output.empty == 0 ? -0.0F : output.empty) {
  for (const float path : excess_path_)
    longest_excess_path_ = std::max(longest_excess_path_, std::abs(path));
}

void SampleCorrection::divide_by_plate_factors(double transmission, std::span<float> row) const {
  // Up to this depth, the series for x/(1 - exp(-x)) is as exact as float32. Unlike the
  // exponential, it runs in vectors.
  constexpr float kDeepestSeries = 1.5;
  const auto attenuation = static_cast<float>(-std::log(transmission));
  if (std::abs(attenuation) * longest_excess_path_ > kDeepestSeries) {
    for (std::size_t bin = 0; bin < row.size(); ++bin)
      row[bin] = static_cast<float>(row[bin] / plate_factor(transmission, excess_path_[bin]));
    return;
  }
  for (std::size_t bin = 0; bin < row.size(); ++bin) {
    const float depth = attenuation * excess_path_[bin];
    float series = 0;
    for (const float term :
         {1 / 47900160.0F, -1 / 1209600.0F, 1 / 30240.0F, -1 / 720.0F, 1 / 12.0F})
      series = (series + term) * (depth * depth);
    row[bin] *= 1 + (depth / 2 + series);
  }
}

void SampleCorrection::apply(const RowFactors& factors, std::span<const float> normalization,
                             bool holds_errors, std::span<float> row) const {
  if (excess_path_.empty() && background_.empty()) return;
  if (!excess_path_.empty()) divide_by_plate_factors(factors.transmission, row);
  const float empty = empty_;
  const double share = factors.background_share();
  for (std::size_t bin = 0; bin < background_.size() && holds_errors; ++bin) {
    const double own = row[bin];
    const double subtracted = share * background_errors_[bin];
    const auto sum = static_cast<float>(std::sqrt(own * own + subtracted * subtracted));
    row[bin] = std::isnan(background_[bin]) ? empty : sum;
  }
  for (std::size_t bin = 0; bin < background_.size() && !holds_errors; ++bin) {
    // Adding zero turns -0, which marks an empty bin, into a measured zero.
    const float difference = static_cast<float>(row[bin] - share * background_[bin]) + 0.0F;
    row[bin] = std::isnan(background_[bin]) ? empty : difference;
  }
  for (std::size_t bin = 0; bin < row.size(); ++bin)
    row[bin] = normalization[bin] == 0 ? empty : row[bin];
}

}  // namespace ringfold
