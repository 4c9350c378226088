#include "engine/gpu/tile_layout.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "engine/gpu/tuning.hpp"
#include "engine/tile_runs.hpp"
#include "platform/arithmetic.hpp"
#include "platform/parallel.hpp"

namespace ringfold::gpu {
namespace {

/// The longest runs come first, so that those in a bundle are of similar length.
TileRuns sorted_runs(const Plan& plan, std::size_t row, std::size_t column) {
  const Shape shape{std::min<std::size_t>(kTileSide, plan.shape.rows - row),
                    std::min<std::size_t>(kTileSide, plan.shape.columns - column)};
  TileRuns tile =
      group_by_bin(plan, {row * plan.shape.columns + column, shape, kTileRowPixels}, kLongestRun);
  std::ranges::stable_sort(tile.runs, std::greater(), &BinRun::count);
  return tile;
}

/// Gives each run its bundle and its slot, and returns the number of steps.
std::size_t arrange(const std::vector<TileRuns>& tiles, std::size_t bins, TileLayout& layout) {
  layout.first_slot.assign(bins + 1, 0);
  for (const TileRuns& tile : tiles) {
    for (const BinRun& run : tile.runs) ++layout.first_slot[run.bin + 1];
  }
  std::partial_sum(layout.first_slot.begin(), layout.first_slot.end(), layout.first_slot.begin());

  std::vector<std::uint32_t> next_slot = layout.first_slot;
  std::uint32_t steps = 0;
  layout.first_bundle = {0};
  for (const TileRuns& tile : tiles) {
    for (std::size_t i = 0; i < round_up(tile.runs.size(), kBundleRuns); ++i) {
      layout.slots.push_back(i < tile.runs.size() ? next_slot[tile.runs[i].bin]++ : kNoSlot);
      if (i % kBundleRuns != 0) continue;
      layout.bundles.push_back(
          {steps, static_cast<std::uint32_t>(divide_up(tile.runs[i].count, kGroupFrames))});
      steps += layout.bundles.back().steps;
    }
    layout.first_bundle.push_back(static_cast<std::uint32_t>(layout.bundles.size()));
  }
  return steps;
}

void interleave_entries(const TileRuns& tile, std::size_t first_bundle, TileLayout& layout) {
  for (std::size_t i = 0; i < round_up(tile.runs.size(), kBundleRuns); ++i) {
    const Bundle& bundle = layout.bundles[first_bundle + i / kBundleRuns];
    const BinRun run = i < tile.runs.size() ? tile.runs[i] : BinRun{};
    for (std::size_t k = 0; k < std::size_t{bundle.steps} * kGroupFrames; ++k) {
      const TileEntry entry = k < run.count ? tile.entries[run.first + k] : TileEntry{};
      const std::size_t thread = i % kBundleRuns * kGroupFrames + k % kGroupFrames;
      const std::size_t place = (bundle.first_step + k / kGroupFrames) * kBundleThreads + thread;
      layout.pixels[place] = entry.pixel;
      layout.weights[place] = entry.weight;
    }
  }
}

}  // namespace

TileLayout make_tile_layout(const Plan& plan, std::size_t threads) {
  TileLayout layout;
  layout.tiles = {divide_up(plan.shape.rows, kTileSide), divide_up(plan.shape.columns, kTileSide)};
  std::vector<TileRuns> tiles(layout.tiles.pixels());
  parallel_for(tiles.size(), threads, [&](std::size_t i) {
    tiles[i] = sorted_runs(plan, i / layout.tiles.columns * kTileSide,
                           i % layout.tiles.columns * kTileSide);
  });
  const std::size_t steps = arrange(tiles, plan.bins, layout);
  layout.pixels.resize(steps * kBundleThreads);
  layout.weights.resize(steps * kBundleThreads);
  parallel_for(tiles.size(), threads, [&](std::size_t i) {
    interleave_entries(tiles[i], layout.first_bundle[i], layout);
  });
  return layout;
}

}  // namespace ringfold::gpu
