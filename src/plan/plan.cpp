#include "plan/plan.hpp"

#include <cmath>

namespace ringfold {

void total_bins(Plan& plan) {
  struct Totals {
    double normalization = 0;
    double weight = 0;
    double weight2 = 0;
  };
  std::vector<Totals> bins(plan.bins);
  for (std::size_t pixel = 0; pixel < plan.shape.pixels(); ++pixel) {
    const double normalization = plan.normalization[pixel];
    for (const PlanEntry entry : plan.entries_of(pixel)) {
      Totals& bin = bins[entry.bin];
      bin.normalization += entry.weight * normalization;
      bin.weight += std::abs(entry.weight);
      bin.weight2 += double{entry.weight} * entry.weight;
    }
  }
  for (const Totals& bin : bins) {
    const double typical_weight = bin.weight > 0 ? bin.weight2 / bin.weight : 0;
    plan.bin_normalization.push_back(bin.normalization);
    plan.photon_variance.push_back(static_cast<float>(typical_weight * typical_weight));
  }
}

}  // namespace ringfold
