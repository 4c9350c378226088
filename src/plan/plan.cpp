#include "plan/plan.hpp"

namespace ringfold {

std::vector<double> bin_normalization(const Plan& plan) {
  std::vector<double> sums(plan.bins, 0.0);
  for (std::size_t pixel = 0; pixel < plan.shape.pixels(); ++pixel) {
    const double normalization = plan.normalization[pixel];
    for (const PlanEntry entry : plan.entries_of(pixel))
      sums[entry.bin] += entry.weight * normalization;
  }
  return sums;
}

}  // namespace ringfold
