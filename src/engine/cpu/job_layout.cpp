#include "engine/cpu/job_layout.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "engine/cpu/tuning.hpp"

namespace ringfold::cpu {

JobLayout make_job_layout(const Reduction& reduction, std::size_t threads) {
  JobLayout job;
  job.fused = std::ranges::all_of(
      reduction.patterns, [](const Pattern& pattern) { return pattern.statistic.additive(); });
  const std::size_t pixels = reduction.shape().pixels();
  job.unmasked.assign(round_up(pixels, kTilePixels) / 8, 0);
  for (const Pattern& pattern : reduction.patterns) {
    PatternLayout& layout = job.patterns.emplace_back();
    if (pattern.statistic.additive()) {
      layout.tiles = make_tile_layout(*pattern.plan, threads);
    } else {
      layout.bands = make_band_layout(pattern);
    }
    if (!job.fused) continue;
    layout.constants.emplace(pattern, threads);
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
      if (reduction.stack_stats || pattern.plan->normalization[pixel] != 0)
        job.unmasked[pixel / 8] |= static_cast<std::uint8_t>(1U << pixel % 8);
    }
  }
  return job;
}

}  // namespace ringfold::cpu
