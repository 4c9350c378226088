#include "engine/gpu/pattern_layout.hpp"

#include <algorithm>

namespace ringfold::gpu {

std::vector<PatternLayout> make_pattern_layouts(const Reduction& reduction, std::size_t threads) {
  std::vector<PatternLayout> layouts;
  for (const Pattern& pattern : reduction.patterns) {
    if (pattern.statistic.additive() && !pattern.statistic.all_sums) {
      layouts.emplace_back(make_tile_layout(*pattern.plan, threads));
    } else {
      layouts.emplace_back(make_bin_major_plan(pattern));
    }
  }
  return layouts;
}

std::size_t scratch_floats_per_frame(const Reduction& reduction,
                                     const std::vector<PatternLayout>& layouts) {
  std::size_t most = 0;
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    const auto& [plan, statistic] = reduction.patterns[i];
    const auto* tiles = std::get_if<TileLayout>(&layouts[i]);
    most = std::max(most, tiles != nullptr
                              ? kSumKinds * tiles->first_slot.back()
                              : plan->entries.size() * (statistic.uses_pixel_variance() ? 2 : 1));
  }
  return most;
}

}  // namespace ringfold::gpu
