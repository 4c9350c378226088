#include "engine/cpu/quad_layout.hpp"

#include <algorithm>
#include <span>

#include "engine/cpu/tuning.hpp"
#include "engine/tile_runs.hpp"
#include "platform/arithmetic.hpp"
#include "platform/parallel.hpp"

namespace ringfold::cpu {
namespace {

Tile make_tile(const Plan& plan, std::size_t first_pixel, std::size_t pixels) {
  const TileRuns grouped = group_by_bin(plan, {first_pixel, {1, pixels}, 0}, pixels);
  Tile tile;
  const auto begin_quad = [&](std::uint16_t pixel) {
    tile.places.push_back(pixel);
    tile.weights.resize(tile.weights.size() + kQuadPixels, 0);
  };
  for (const BinRun& run : grouped.runs) {
    const std::size_t first_quad = tile.places.size();
    for (const TileEntry entry : std::span(grouped.entries).subspan(run.first, run.count)) {
      if (tile.places.size() == first_quad || entry.pixel >= tile.places.back() + kQuadPixels)
        begin_quad(entry.pixel);
      tile.weights[tile.weights.size() - kQuadPixels + entry.pixel - tile.places.back()] =
          entry.weight;
    }
    if (tile.places.size() % 2 == 1) begin_quad(tile.places.back());
    tile.runs.push_back(
        {run.bin, static_cast<std::uint32_t>((tile.places.size() - first_quad) / 2)});
  }
  tile.places.shrink_to_fit();
  tile.weights.shrink_to_fit();
  return tile;
}

}  // namespace

QuadLayout make_quad_layout(const Plan& plan, std::size_t threads) {
  static_assert(kQuadTilePixels % kWordPixels == 0);
  const std::size_t pixels = plan.shape.pixels();
  QuadLayout layout{std::vector<Tile>(divide_up(pixels, kQuadTilePixels)),
                    {0},
                    std::vector<std::uint64_t>(divide_up(pixels, kWordPixels), 0)};
  parallel_for(layout.tiles.size(), threads, [&](std::size_t i) {
    const std::size_t first = i * kQuadTilePixels;
    const std::size_t end = std::min(first + kQuadTilePixels, pixels);
    layout.tiles[i] = make_tile(plan, first, end - first);
    for (std::size_t pixel = first; pixel < end; ++pixel) {
      if (plan.normalization[pixel] != 0)
        layout.unmasked[pixel / kWordPixels] |= std::uint64_t{1} << pixel % kWordPixels;
    }
  });
  for (const Tile& tile : layout.tiles)
    layout.first_run.push_back(layout.first_run.back() + tile.runs.size());
  return layout;
}

}  // namespace ringfold::cpu
