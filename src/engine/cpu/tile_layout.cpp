#include "engine/cpu/tile_layout.hpp"

#include <algorithm>
#include <span>

#include "engine/cpu/span_tile.hpp"
#include "engine/cpu/tuning.hpp"
#include "engine/tile_runs.hpp"
#include "platform/arithmetic.hpp"
#include "platform/parallel.hpp"

namespace ringfold::cpu {
namespace {

std::uint32_t pairs_in(const BinRun& run) { return (run.count + 1) / 2; }

Tile make_paired_tile(const Plan& plan, std::size_t first_pixel, std::size_t pixels) {
  TileRuns grouped = group_by_bin(plan, {first_pixel, {1, pixels}, 0}, kLongestRun);
  for (std::size_t first = 0; first < grouped.runs.size(); first += kSortedRuns) {
    const auto neighbours =
        std::span(grouped.runs).subspan(first, std::min(kSortedRuns, grouped.runs.size() - first));
    std::ranges::stable_sort(neighbours, {}, pairs_in);
  }

  Tile tile;
  std::size_t entries = 0;
  for (const BinRun& run : grouped.runs) entries += std::size_t{2} * pairs_in(run);
  tile.runs.reserve(grouped.runs.size());
  tile.places.resize(entries);
  tile.weights.resize(entries);
  std::size_t next = 0;
  for (const BinRun& run : grouped.runs) {
    tile.runs.push_back({run.bin, pairs_in(run)});
    for (std::uint32_t i = 0; i < 2 * pairs_in(run); ++i, ++next) {
      const TileEntry& entry = grouped.entries[run.first + std::min(i, run.count - 1)];
      tile.places[next] = place_of(entry.pixel);
      tile.weights[next] = i < run.count ? entry.weight : 0;
    }
  }
  return tile;
}

Tile make_tile(const Plan& plan, std::size_t first_pixel) {
  const std::size_t pixels = std::min(kTilePixels, plan.shape.pixels() - first_pixel);
  const std::size_t span_bins = cheapest_span_bins(plan, first_pixel, pixels);
  Tile tile = span_bins == 1 ? make_paired_tile(plan, first_pixel, pixels)
                             : make_span_tile(plan, first_pixel, pixels, span_bins);
  tile.are_sums_cached = plan.bins <= kMostCachedBins;
  return tile;
}

}  // namespace

TileLayout make_tile_layout(const Plan& plan, std::size_t threads) {
  TileLayout tiles(divide_up(plan.shape.pixels(), kTilePixels));
  parallel_for(tiles.size(), threads,
               [&](std::size_t i) { tiles[i] = make_tile(plan, i * kTilePixels); });
  return tiles;
}

}  // namespace ringfold::cpu
