#include "run/job_size.hpp"

#include <algorithm>

namespace ringfold {
namespace {

/// One core sums so many in about half a second, which is how long a GPU takes to open.
constexpr double kPixelsWhileGpuOpens = 1 << 30;

/// The CPU takes about so many times as long for this as for plain sums.
double slowdown(const Statistic& statistic) {
  if (statistic.error_model == ErrorModel::variance) return 16;
  if (statistic.rejection == Rejection::none) return 1;
  return statistic.rejection == Rejection::quantiles ? 8 : 4;
}

}  // namespace

bool repays_gpu(const Settings& settings, double pixels, bool is_decoded_on_host) {
  return std::ranges::any_of(settings.outputs, [&](const OutputSettings& output) {
    // Sending plain pixels takes the cores longer than summing them does.
    if (is_decoded_on_host && slowdown(output.statistic) == 1) return false;
    return pixels * slowdown(output.statistic) > kPixelsWhileGpuOpens;
  });
}

}  // namespace ringfold
