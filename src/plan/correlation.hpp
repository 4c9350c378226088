// Bins that share pixels also share their noise.
#pragma once

#include <cstddef>
#include <vector>

#include "plan/plan.hpp"

namespace ringfold {

/// Holds the correlation of each bin with the `lags` bins after it, for pixels of equal variance.
struct Correlation {
  std::size_t lags = 0;
  /// The lags run fastest.
  std::vector<double> values;
};

/// There are no lags for a plan with two axes, or if the bins are so much finer than the pixels
/// that the table would be beyond the limit. The result does not depend on `threads`.
Correlation correlate_bins(const Plan& plan, std::size_t threads);

}  // namespace ringfold
