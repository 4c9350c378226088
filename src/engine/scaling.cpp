#include "engine/scaling.hpp"

#include <algorithm>

#include "engine/sums.hpp"

namespace ringfold {

void fill_intensities(const BinSums<const float>& sums, Scaling scaling, std::span<float> row) {
  const auto fill = [&](Scaling own) {
    std::ranges::transform(sums.signal(), sums.normalization(), row.begin(),
                           [own](float signal, float n) { return own.intensity(signal, n); });
  };
  // With the constants, the usual case compiles to a loop of float32 vectors.
  const bool usual = scaling.divisor == 1 && scaling.by_normalization;
  usual ? fill({1, scaling.empty, true}) : fill(scaling);
}

void fill_errors(const BinSums<const float>& sums, Scaling scaling, std::span<float> row) {
  std::ranges::transform(sums.variance(), sums.normalization(), row.begin(),
                         [scaling](float variance, float n) { return scaling.error(variance, n); });
}

}  // namespace ringfold
