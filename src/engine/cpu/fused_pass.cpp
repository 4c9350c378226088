#include "engine/cpu/fused_pass.hpp"

#include <algorithm>

#include "platform/arithmetic.hpp"

namespace ringfold::cpu {

FusedPass::FusedPass(const Reduction& reduction, const FusedLayout& layout, const Kernels& kernels,
                     StackSums& stack, StageClock& clock)
    : reduction_(reduction),
      layout_(layout),
      kernels_(kernels),
      stack_(stack),
      clock_(clock),
      plane_feed_(make_plane_feed({layout, kernels, clock, lanes_})),
      pixel_feed_(make_pixel_feed({layout, kernels, clock, lanes_})),
      tile_words_(2 * kTilePixels * kLanes, 0),
      patterns_(layout.patterns.size()),
      kept_(layout.kept, kernels) {
  for (std::size_t i = 0; i < patterns_.size(); ++i) {
    const Pattern& pattern = reduction.patterns[i];
    const std::optional<SummedPattern>& summed = layout.patterns[i].summed;
    if (!summed) continue;
    if (pattern.statistic.additive()) {
      patterns_[i].additive.emplace(pattern, summed->tiles, summed->constants);
    } else {
      patterns_[i].scatter.emplace(pattern, summed->tiles, summed->constants,
                                   layout.patterns[i].kept_bins);
    }
  }
}

FusedFrames FusedPass::run(Batch& batch, FrameBits chosen, SumsBuffer& sums) {
  FrameBits chunks;
  for (std::size_t i = 0; i < batch.frames.size(); ++i)
    chunks[i] = std::holds_alternative<BitshuffleChunk>(batch.frames[i].content);
  FusedFrames done;
  FrameBits wide = chosen;
  if (is_counter(batch.type)) {
    wide = integrate(batch, chosen & chunks, *plane_feed_, false, sums, done);
    wide |= integrate(batch, chosen & ~chunks, *pixel_feed_, false, sums, done);
  }
  integrate(batch, wide, *pixel_feed_, true, sums, done);
  return done;
}

FrameBits FusedPass::integrate(Batch& batch, FrameBits chosen, LaneFeed& feed, bool is_wide,
                               SumsBuffer& sums, FusedFrames& done) {
  if (chosen.none()) return {};
  const AnyPixelRule rule =
      make_any_pixel_rule(batch.type, reduction_.invalid_pixels.within(batch.limits));
  const bool with_stack = reduction_.stack_stats && !is_wide;
  // The stack's sums mix the lanes, so with them a frame that drops out costs a second sweep.
  FrameBits busy = chosen;
  for (FrameBits begun; busy.any() && busy != begun && (begun.none() || with_stack);) {
    begun = busy;
    for (std::size_t i = 0; i < kLanes; ++i) lanes_[i].begin(begun[i] ? &batch.frames[i] : nullptr);
    feed.open(batch.type, rule);
    sweep(feed, {tile_words_.data(), is_wide}, with_stack);
    feed.close();
    busy = busy_lanes();
  }
  if (busy.any()) done.in_patterns |= collect(sums);
  if (busy.any() && with_stack) {
    stack_.add(totals_, lanes_);
    done.in_stack |= busy;
  }
  clock_.charge(Stage::integrating);
  for (std::size_t i = 0; i < batch.frames.size(); ++i)
    chosen[i] = chosen[i] && !busy[i] && batch.frames[i].fault() == nullptr;
  return chosen;
}

FrameBits FusedPass::busy_lanes() const {
  FrameBits busy;
  for (std::size_t i = 0; i < kLanes; ++i) busy[i] = lanes_[i].frame != nullptr;
  return busy;
}

void FusedPass::sweep(LaneFeed& feed, TileValues values, bool with_stack) {
  const std::size_t tiles = divide_up(layout_.pixels, kTilePixels);
  clock_.charge(Stage::decoding);
  for (PatternSums& pattern : patterns_) {
    if (pattern.additive) pattern.additive->clear();
    if (pattern.scatter) pattern.scatter->clear();
  }
  kept_.begin(values.is_wide);
  if (with_stack) totals_.resize(tiles);
  clock_.charge(Stage::integrating);

  for (std::size_t tile = 0; tile < tiles && busy_lanes().any(); ++tile) {
    const std::size_t first_pixel = tile * kTilePixels;
    if (with_stack) totals_[tile].absent.fill(0);
    const bool is_lit =
        feed.fill({first_pixel, values, with_stack ? totals_[tile].absent.data() : nullptr});
    for (Lane& lane : lanes_) {
      if (lane.unfitting > kUnfittingShare.most(first_pixel + kTilePixels, layout_.pixels))
        lane.frame = nullptr;
    }
    if (!is_lit && layout_.is_additive && !with_stack) continue;
    if (!is_lit) std::fill_n(values.words, kTilePixels * values.pixel_words(), 0);
    clock_.charge(Stage::decoding);
    if (with_stack) kernels_.total_lanes(values.words, totals_[tile]);
    add_tile(tile, values);
    clock_.charge(Stage::integrating);
  }
  clock_.charge(Stage::decoding);
}

void FusedPass::add_tile(std::size_t tile, TileValues values) {
  for (PatternSums& pattern : patterns_) {
    if (pattern.additive) pattern.additive->add_tile(kernels_, tile, values);
    if (pattern.scatter) pattern.scatter->add_tile(kernels_, tile, values);
  }
  kept_.add_tile(tile, values, lanes_);
}

FrameBits FusedPass::collect(SumsBuffer& sums) {
  FrameBits right = busy_lanes();
  for (std::size_t i = 0; i < patterns_.size(); ++i) {
    LaneTargets targets;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (lanes_[lane].frame == nullptr) continue;
      targets[lane] = sums.of(lane, i);
      sums.suspects_of(lane) = lanes_[lane].suspects;
    }
    auto& [additive, scatter] = patterns_[i];
    if (additive) {
      additive->collect(lanes_, targets);
      continue;
    }
    if (scatter) {
      right &= scatter->collect(lanes_, targets);
    } else {
      for (const BinSums<float>& target : targets) std::ranges::fill(target.values, 0);
    }
    kept_.reduce(reduction_.patterns[i], layout_.patterns[i].kept_bins, lanes_, targets);
  }
  return right;
}

}  // namespace ringfold::cpu
