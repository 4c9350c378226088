#include "run/job_size.hpp"

#include <algorithm>

namespace ringfold {
namespace {

/// One core sums so many in about half a second, which is how long a GPU takes to open.
constexpr double kPixelsWhileGpuOpens = 1 << 30;

/// Guesses how many times longer the CPU takes for this than for plain sums.
double slowdown(const Statistic& statistic) {
  if (statistic.additive()) return 1;
  return statistic.rejection == Rejection::quantiles ? 64 : 16;
}

}  // namespace

bool repays_gpu(const Settings& settings, double pixels) {
  return std::ranges::any_of(settings.outputs, [&](const OutputSettings& output) {
    return pixels * slowdown(output.statistic) > kPixelsWhileGpuOpens;
  });
}

}  // namespace ringfold
