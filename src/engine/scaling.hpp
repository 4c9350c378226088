// How a bin's sums become its intensity and its error.
#pragma once

#include <cmath>
#include <span>

#include "engine/shared_code.hpp"

namespace ringfold {

struct Scaling {
  double divisor = 1;
  /// What a bin without pixels holds.
  float empty = 0;
  /// False for the user's own weights, whose results are sums and not means.
  bool by_normalization = true;

  [[nodiscard]] RINGFOLD_SHARED float intensity(float signal, float normalization) const {
    if (!by_normalization) normalization = 1;
    // A monitor can be too large or too small for float32, but float32 is four times as fast.
    return marked(divisor == 1 ? signal / normalization : scaled(signal, normalization),
                  normalization);
  }

  [[nodiscard]] RINGFOLD_SHARED float error(float variance, float normalization) const {
    if (!by_normalization) normalization = 1;
    return marked(scaled(std::sqrt(variance), normalization), normalization);
  }

 private:
  [[nodiscard]] RINGFOLD_SHARED float scaled(double numerator, double normalization) const {
    return static_cast<float>(numerator / (normalization * divisor));
  }

  /// An empty bin is told from a measured zero by its sign: -0 for the one, +0 for the other.
  [[nodiscard]] RINGFOLD_SHARED float marked(float value, float normalization) const {
    const float mark = empty == 0 ? -0.0F : empty;
    return normalization == 0 ? mark : value + 0.0F;
  }
};

template <class Number>
struct BinSums;

void fill_intensities(const BinSums<const float>& sums, Scaling scaling, std::span<float> row);
/// `least_variances` are those of the Pattern.
void fill_errors(const BinSums<const float>& sums, std::span<const float> least_variances,
                 Scaling scaling, std::span<float> row);

}  // namespace ringfold
