#include "plan/correlation.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "platform/limits.hpp"
#include "platform/parallel.hpp"

namespace ringfold {
namespace {

/// The pixels are cut into at most so many stretches, whatever the number of threads.
constexpr std::size_t kMostStretches = 16;
/// The last lags are left out while no bin's correlation reaches this.
constexpr double kNegligibleCorrelation = 1e-4;

template <class Visit>
void visit_stretches(const Plan& plan, std::size_t stretches, std::size_t threads, Visit visit) {
  const std::size_t pixels = plan.shape.pixels();
  parallel_for(stretches, threads, [&](std::size_t stretch) {
    const std::size_t end = pixels * (stretch + 1) / stretches;
    for (std::size_t pixel = pixels * stretch / stretches; pixel < end; ++pixel)
      visit(stretch, plan.entries_of(pixel));
  });
}

std::size_t widest_lag(const Plan& plan, std::size_t threads) {
  std::vector<std::size_t> widest(kMostStretches, 0);
  visit_stretches(plan, kMostStretches, threads,
                  [&](std::size_t stretch, std::span<const PlanEntry> entries) {
                    if (entries.size() < 2) return;
                    const auto [low, high] = std::ranges::minmax(entries, {}, &PlanEntry::bin);
                    if (high.bin - low.bin > widest[stretch]) widest[stretch] = high.bin - low.bin;
                  });
  return std::ranges::max(widest);
}

/// Returns each bin's sum over the pixels of its weight times that of the bin 0, 1, ... after it.
std::vector<double> sum_products(const Plan& plan, std::size_t width, std::size_t threads) {
  const std::size_t size = plan.bins * width;
  std::vector<std::vector<double>> sums(std::min(kMostStretches, limits::kCorrelations / size),
                                        std::vector<double>(size));
  visit_stretches(
      plan, sums.size(), threads, [&](std::size_t stretch, std::span<const PlanEntry> entries) {
        for (std::size_t i = 0; i < entries.size(); ++i) {
          for (const PlanEntry& other : entries.subspan(i)) {
            const auto [low, high] = std::minmax(entries[i].bin, other.bin);
            sums[stretch][low * width + (high - low)] += double{entries[i].weight} * other.weight;
          }
        }
      });
  for (const std::vector<double>& more : std::span(sums).subspan(1))
    std::ranges::transform(sums.front(), more, sums.front().begin(), std::plus());
  return std::move(sums.front());
}

}  // namespace

Correlation correlate_bins(const Plan& plan, std::size_t threads) {
  if (plan.axes.size() != 1) return {};
  // Even bins that happen to share no pixel get a lag, which shows that this is known.
  const std::size_t width = std::max<std::size_t>(widest_lag(plan, threads), 1) + 1;
  if (plan.bins * width > limits::kCorrelations) return {};
  const std::vector<double> products = sum_products(plan, width, threads);
  const auto correlation_at = [&](std::size_t bin, std::size_t lag) {
    const double shared = products[bin * width + lag];
    return shared == 0 ? 0
                       : shared / std::sqrt(products[bin * width] * products[(bin + lag) * width]);
  };
  Correlation correlation{1, {}};
  for (std::size_t bin = 0; bin < plan.bins; ++bin) {
    for (std::size_t lag = correlation.lags + 1; lag < width; ++lag) {
      if (std::abs(correlation_at(bin, lag)) >= kNegligibleCorrelation) correlation.lags = lag;
    }
  }
  for (std::size_t bin = 0; bin < plan.bins; ++bin) {
    for (std::size_t lag = 1; lag <= correlation.lags; ++lag)
      correlation.values.push_back(correlation_at(bin, lag));
  }
  return correlation;
}

}  // namespace ringfold
