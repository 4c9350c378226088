#include "engine/cpu/fused_layout.hpp"

#include <algorithm>

#include "engine/cpu/scatter_sums.hpp"
#include "engine/cpu/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::cpu {
namespace {

FusedPattern make_fused_pattern(const Pattern& pattern, std::size_t threads) {
  const Plan& plan = *pattern.plan;
  if (pattern.statistic.rejection != Rejection::none)
    return {std::nullopt, make_bin_major_plan(pattern)};
  BinConstants constants(pattern, threads);
  if (pattern.statistic.additive())
    return {SummedPattern{make_tile_layout(plan, threads), std::move(constants)}, {}};

  BinMajorPlan small = make_bin_major_plan(pattern, find_small_bins(plan, constants));
  // Where most bins are small, as in a cake, sums for the rest would not repay a second pass.
  if (2 * small.pixels.size() > plan.entries.size())
    return {std::nullopt, make_bin_major_plan(pattern)};
  return {SummedPattern{make_scatter_tiles(plan, threads), std::move(constants)}, std::move(small)};
}

void set_bit(std::vector<std::uint64_t>& plane, std::size_t pixel) {
  plane[pixel / kWordPixels] |= std::uint64_t{1} << pixel % kWordPixels;
}

}  // namespace

FusedLayout::FusedLayout(const Reduction& reduction, std::size_t threads)
    : pixels(reduction.shape().pixels()), binned(round_up(pixels, kTilePixels) / kWordPixels, 0) {
  std::vector<std::uint64_t> kept_pixels = binned;
  for (const Pattern& pattern : reduction.patterns) {
    is_additive &= pattern.statistic.additive();
    patterns.push_back(make_fused_pattern(pattern, threads));
    for (const std::uint32_t pixel : patterns.back().kept_bins.pixels) set_bit(kept_pixels, pixel);
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
      if (pattern.plan->normalization[pixel] != 0) set_bit(binned, pixel);
    }
  }
  unmasked = binned;
  for (std::size_t pixel = 0; reduction.stack_stats && pixel < pixels; ++pixel)
    set_bit(unmasked, pixel);
  kept = KeptSlots(std::move(kept_pixels));
  for (FusedPattern& pattern : patterns) kept.turn_into_slots(pattern.kept_bins.pixels);
}

bool can_fuse(const Reduction& reduction) {
  return !reduction.frames_carry_variance &&
         std::ranges::none_of(reduction.patterns, [](const Pattern& pattern) {
           return pattern.statistic.error_model == ErrorModel::variance;
         });
}

}  // namespace ringfold::cpu
