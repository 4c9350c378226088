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

BinConstants::BinConstants(const Plan& plan, std::size_t threads) : totals_(plan.bins) {
  const auto for_each_entry = [&](std::size_t part, auto visit) {
    const std::size_t end = plan.shape.pixels() * (part + 1) / threads;
    for (std::size_t pixel = plan.shape.pixels() * part / threads; pixel < end; ++pixel) {
      for (const PlanEntry entry : plan.entries_of(pixel))
        visit(entry, double{plan.normalization[pixel]});
    }
  };

  std::vector<double> largest_weights(threads);
  std::vector<double> largest_terms(threads);
  parallel_for(threads, threads, [&](std::size_t part) {
    double weight = 0;
    double term = 0;
    for_each_entry(part, [&](PlanEntry entry, double normalization) {
      weight = std::max(weight, std::abs(double{entry.weight}));
      term = std::max(term, std::abs(entry.weight * normalization));
    });
    largest_weights[part] = weight;
    largest_terms[part] = term;
  });
  normalization_scale_ = scale_for(std::ranges::max(largest_terms));
  variance_scale_ = scale_for(std::pow(std::ranges::max(largest_weights), 2));

  std::mutex merging;
  parallel_for(threads, threads, [&](std::size_t part) {
    std::vector<ConstantTerms> terms(plan.bins);
    for_each_entry(part, [&](PlanEntry entry, double normalization) {
      add(terms[entry.bin], entry.weight, normalization);
    });
    const std::scoped_lock lock(merging);
    for (std::size_t bin = 0; bin < plan.bins; ++bin) {
      totals_[bin].normalization += terms[bin].normalization;
      totals_[bin].variance_floor += terms[bin].variance_floor;
    }
  });
}

}  // namespace ringfold::cpu
