#include "plan/given_weights.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "platform/fail.hpp"
#include "platform/limits.hpp"
#include "platform/no_pixels.hpp"

namespace ringfold {
namespace {

void check_matrix(const WeightMatrix& matrix, Shape shape) {
  const auto& [bins, first_entry, entry_bins, weights] = matrix;
  if (first_entry.size() != shape.pixels() + 1) {
    fail<UsageError>("the weights have {} columns, but frames of {} have {} pixels",
                     first_entry.size() - 1, to_string(shape), shape.pixels());
  }
  if (bins == 0 || bins > limits::kBins)
    fail<UsageError>("the weights have {} rows, but must have 1 to {}", bins, limits::kBins);
  if (weights.size() > limits::kPlanEntries)
    fail<UsageError>("the weights have {} entries, and the limit is {}", weights.size(),
                     limits::kPlanEntries);
  const auto is_bin = [&](std::int64_t bin) { return bin >= 0 && std::cmp_less(bin, matrix.bins); };
  if (first_entry.front() != 0 || !std::ranges::is_sorted(first_entry) ||
      std::cmp_not_equal(first_entry.back(), weights.size()) ||
      entry_bins.size() != weights.size() || !std::ranges::all_of(entry_bins, is_bin)) {
    fail<UsageError>("the weights are not a valid sparse matrix");
  }
  if (!std::ranges::all_of(weights, [](double weight) { return std::isfinite(weight); }))
    fail<UsageError>("the weights must be finite numbers");
}

/// 0 drops the pixel.
double response_of(const Corrections& corrections, std::size_t pixel) {
  const auto value = [&](const auto& image, double none) {
    return image.empty() ? none : static_cast<double>(image[pixel]);
  };
  const double response = value(corrections.flat, 1) * value(corrections.absorption, 1);
  const bool usable = value(corrections.masked, 0) == 0 && std::isfinite(response) &&
                      std::isfinite(value(corrections.dark, 0));
  return usable ? response : 0;
}

}  // namespace

Plan plan_of_weights(const WeightMatrix& matrix, Shape shape, const Corrections& corrections,
                     bool are_shares) {
  check_matrix(matrix, shape);
  Plan plan;
  plan.shape = shape;
  plan.bins = matrix.bins;
  plan.first_entry.assign(1, 0);
  for (std::size_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    const double response = response_of(corrections, pixel);
    const auto end = static_cast<std::size_t>(matrix.first_entry[pixel + 1]);
    for (auto i = static_cast<std::size_t>(matrix.first_entry[pixel]); i < end && response != 0;
         ++i) {
      const double weight = matrix.entry_weights[i] / (are_shares ? 1 : response);
      // Variances take the square, in float32.
      if (weight * weight > std::numeric_limits<float>::max())
        fail<UsageError>("the weight {} is too large for sums in float32", weight);
      if (weight != 0)
        plan.entries.push_back(
            {static_cast<std::uint32_t>(matrix.entry_bins[i]), static_cast<float>(weight)});
    }
    const bool counts = plan.entries.size() > plan.first_entry.back();
    plan.first_entry.push_back(static_cast<std::uint32_t>(plan.entries.size()));
    const float normalization = are_shares ? static_cast<float>(response) : 1;
    plan.normalization.push_back(counts ? normalization : 0);
    if (!corrections.dark.empty()) plan.dark.push_back(counts ? corrections.dark[pixel] : 0);
  }
  if (plan.entries.empty()) fail<NoPixels>("the weights and the masks leave no pixel");
  total_bins(plan);
  return plan;
}

}  // namespace ringfold
