#include "engine/cpu/fused_layout.hpp"

#include "engine/cpu/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::cpu {

FusedLayout::FusedLayout(const Reduction& reduction, std::size_t threads) {
  const std::size_t pixels = reduction.shape().pixels();
  unmasked.assign(round_up(pixels, kTilePixels) / 8, 0);
  for (const Pattern& pattern : reduction.patterns) {
    patterns.push_back({make_tile_layout(*pattern.plan, threads), {pattern, threads}});
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
      if (reduction.stack_stats || pattern.plan->normalization[pixel] != 0)
        unmasked[pixel / 8] |= static_cast<std::uint8_t>(1U << pixel % 8);
    }
  }
}

}  // namespace ringfold::cpu
