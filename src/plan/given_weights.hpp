// A plan whose weights are the user's own: sums over regions, or windows of a spectrum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "plan/make_plan.hpp"

namespace ringfold {

/// A sparse matrix of bins by pixels, column by column, with no entry twice.
struct WeightMatrix {
  std::size_t bins = 0;
  /// Per pixel, and one more.
  std::span<const std::int64_t> first_entry;
  std::span<const std::int64_t> entry_bins;
  std::span<const double> entry_weights;
};

/// Its signal is the matrix times (frame − dark) / (flat · absorption). It has no axes.
/// If the weights are the pixels' shares of the bins, as in pyFAI's matrices, the flat and the
/// absorption go into the normalization instead.
Plan plan_of_weights(const WeightMatrix& matrix, Shape shape, const Corrections& corrections,
                     bool are_shares);

}  // namespace ringfold
