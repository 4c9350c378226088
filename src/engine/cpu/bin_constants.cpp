#include "engine/cpu/bin_constants.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/parallel.hpp"

namespace ringfold::cpu {
namespace {

double scale_for(double largest) {
  return largest == 0 ? 1 : std::ldexp(1.0, -std::ilogb(largest) - 1);
}

}  // namespace

std::array<double, kSumKinds> BinConstants::terms_of(std::size_t pixel, double weight) const {
  std::array<double, kSumKinds> terms{};
  terms[kSignal] = -weight * plan_.dark_of(pixel);
  terms[kNormalization] = weight * plan_.normalization[pixel];
  terms[kVariance] = weight * weight * variance_floor_;
  return terms;
}

BinConstants::BinConstants(const Pattern& pattern, std::size_t threads)
    : plan_(*pattern.plan),
      variance_floor_(pattern.statistic.variance_floor()),
      totals_(plan_.bins) {
  const Plan& plan = plan_;
  const auto first_pixel = [&](std::size_t part) { return plan.shape.pixels() * part / threads; };
  std::mutex merging;

  std::array<double, kSumKinds> largest{};
  parallel_for(threads, threads, [&](std::size_t part) {
    std::array<double, kSumKinds> own{};
    for (std::size_t pixel = first_pixel(part), end = first_pixel(part + 1); pixel < end; ++pixel) {
      for (const PlanEntry entry : plan.entries_of(pixel)) {
        const auto terms = terms_of(pixel, entry.weight);
        for (std::size_t kind = 0; kind < kSumKinds; ++kind)
          own[kind] = std::max(own[kind], std::abs(terms[kind]));
      }
    }
    const std::scoped_lock lock(merging);
    for (std::size_t kind = 0; kind < kSumKinds; ++kind)
      largest[kind] = std::max(largest[kind], own[kind]);
  });
  std::ranges::transform(largest, scales_.begin(), scale_for);

  parallel_for(threads, threads, [&](std::size_t part) {
    std::vector<ConstantTerms> own(plan.bins);
    for (std::size_t pixel = first_pixel(part), end = first_pixel(part + 1); pixel < end; ++pixel)
      add_pixel(pixel, own);
    const std::scoped_lock lock(merging);
    for (std::size_t bin = 0; bin < plan.bins; ++bin) {
      for (std::size_t kind = 0; kind < kSumKinds; ++kind) totals_[bin][kind] += own[bin][kind];
    }
  });
  for (std::size_t kind = 0; kind < kSumKinds; ++kind) {
    for (std::size_t bin = 0; bin < plan.bins; ++bin)
      whole_[kind].push_back(remaining(bin, kind, {}));
  }
}

void BinConstants::add_pixel(std::size_t pixel, std::span<ConstantTerms> by_bin) const {
  for (const PlanEntry entry : plan_.entries_of(pixel)) {
    const auto terms = terms_of(pixel, entry.weight);
    for (std::size_t kind = 0; kind < kSumKinds; ++kind)
      by_bin[entry.bin][kind].add(terms[kind] * scales_[kind]);
  }
}

}  // namespace ringfold::cpu
