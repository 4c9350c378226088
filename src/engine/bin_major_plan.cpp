#include "engine/bin_major_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ringfold {
namespace {

void set_shares(BinMajorPlan& plan) {
  constexpr double kLargestShare = 1 << 24;
  const auto size_of = [&](std::size_t entry) -> double {
    return std::abs(plan.weights[entry] * plan.normalizations[entry]);
  };
  plan.shares.assign(plan.pixels.size() + BinMajorPlan::kPadding, 0);
  for (std::size_t bin = 0; bin + 1 < plan.first_entry.size(); ++bin) {
    const std::size_t end = plan.first_entry[bin + 1];
    double largest = 0;
    for (std::size_t entry = plan.first_entry[bin]; entry < end; ++entry)
      largest = std::max(largest, size_of(entry));
    for (std::size_t entry = plan.first_entry[bin]; entry < end; ++entry) {
      const double share = std::ceil(kLargestShare * size_of(entry) / largest);
      plan.shares[entry] = share >= 1 ? static_cast<std::uint32_t>(share) : 1;
    }
  }
}

}  // namespace

BinMajorPlan make_bin_major_plan(const Pattern& pattern, const std::vector<bool>& chosen) {
  const Plan& plan = *pattern.plan;
  const auto is_chosen = [&](PlanEntry entry) { return chosen.empty() || chosen[entry.bin]; };
  BinMajorPlan result;
  result.first_entry.assign(plan.bins + 1, 0);
  for (const PlanEntry entry : plan.entries) {
    if (is_chosen(entry)) ++result.first_entry[entry.bin + 1];
  }
  std::partial_sum(result.first_entry.begin(), result.first_entry.end(),
                   result.first_entry.begin());

  const std::size_t entries = result.first_entry.back();
  result.pixels.resize(entries);
  result.weights.assign(entries + BinMajorPlan::kPadding, 0);
  result.normalizations.assign(entries + BinMajorPlan::kPadding, 0);
  if (!plan.dark.empty()) result.darks.resize(entries);
  std::vector<std::uint32_t> next = result.first_entry;
  for (std::uint32_t pixel = 0; pixel < plan.shape.pixels(); ++pixel) {
    for (const PlanEntry entry : plan.entries_of(pixel)) {
      if (!is_chosen(entry)) continue;
      const std::uint32_t place = next[entry.bin]++;
      result.pixels[place] = pixel;
      result.weights[place] = entry.weight;
      result.normalizations[place] = plan.normalization[pixel];
      if (!plan.dark.empty()) result.darks[place] = plan.dark[pixel];
    }
  }
  if (pattern.statistic.rejection == Rejection::quantiles) set_shares(result);
  return result;
}

}  // namespace ringfold
