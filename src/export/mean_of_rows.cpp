#include "export/mean_of_rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "result/row_factors.hpp"

namespace ringfold {

MeanOfRows::MeanOfRows(const ExportedOutput& output)
    : output_(output), bins_(output.description.bins()) {}

double MeanOfRows::background_sigma(std::size_t bin) const {
  const std::vector<double>& sigma = output_.description.background.sigma;
  return sigma.empty() ? 0 : sigma[bin];
}

void MeanOfRows::add(std::size_t row) {
  const Bins own = output_.read(row);
  const RowFactors factors = factors_of(output_.scan(), row);
  const std::vector<double>& excess_path = output_.description.excess_path;
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    if (std::isnan(own.intensity[bin])) continue;
    const double weight =
        factors.exposure() *
        (excess_path.empty() ? 1 : plate_factor(factors.transmission, excess_path[bin]));
    BinTotals& totals = bins_[bin];
    totals.weight += weight;
    totals.intensity += weight * own.intensity[bin];
    totals.background_share += weight * factors.background_share();
    if (own.sigma.empty()) continue;
    const double shared = factors.background_share() * background_sigma(bin);
    totals.own_variance +=
        weight * weight * std::max(0.0, own.sigma[bin] * own.sigma[bin] - shared * shared);
  }
}

Bins MeanOfRows::result() const {
  Bins mean;
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    const BinTotals& totals = bins_[bin];
    const double weight =
        totals.weight > 0 ? totals.weight : std::numeric_limits<double>::quiet_NaN();
    mean.intensity.push_back(totals.intensity / weight);
    if (!output_.description.has_errors) continue;
    const double shared = totals.background_share * background_sigma(bin);
    mean.sigma.push_back(std::sqrt(totals.own_variance + shared * shared) / weight);
  }
  return mean;
}

}  // namespace ringfold
