#include "engine/scaling.hpp"

#include "engine/sums.hpp"

namespace ringfold {

// In this form, GCC 12 turns both loops into vectors. Left scalar, they take a third of the host's
// time for a cake on a GPU.

void fill_intensities(const BinSums<const float>& sums, Scaling scaling, std::span<float> row) {
  const std::span signal = sums.signal();
  const std::span normalization = sums.normalization();
  for (std::size_t bin = 0; bin < signal.size(); ++bin)
    row[bin] = scaling.intensity(signal[bin], normalization[bin]);
}

void fill_errors(const BinSums<const float>& sums, std::span<const float> least_variances,
                 Scaling scaling, std::span<float> row) {
  const std::span variance = sums.variance();
  const std::span normalization = sums.normalization();
  const std::span least = least_variances.empty() ? variance : least_variances;
  for (std::size_t bin = 0; bin < variance.size(); ++bin) {
    const float own = variance[bin];
    const float floor = least[bin];
    row[bin] = scaling.error(own > floor ? own : floor, normalization[bin]);
  }
}

}  // namespace ringfold
