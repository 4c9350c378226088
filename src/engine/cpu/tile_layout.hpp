// The plan as the CPU kernels read it: tiles of consecutive pixels, each a list of runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/cpu/tuning.hpp"
#include "plan/plan.hpp"

namespace ringfold::cpu {

struct Run {
  std::uint32_t bin;
  /// Turns of a kernel's inner loop. Entries of one bin are taken in pairs, in which an odd one
  /// gets a partner of weight 0. Spans are taken singly.
  std::uint32_t steps;
};

/// The fused pass gives a pixel's place in units of 8 bytes, which an address can scale. In a
/// QuadLayout, a place is the number of a quad's first pixel.
inline constexpr std::size_t kCountsPerPlace = 4;

constexpr std::uint16_t place_of(std::size_t pixel_in_tile) {
  static_assert(kTilePixels * kLanes / kCountsPerPlace <= 1 << 16);
  return static_cast<std::uint16_t>(pixel_in_tile * (kLanes / kCountsPerPlace));
}

constexpr std::size_t pixel_of(std::uint16_t place) { return place / (kLanes / kCountsPerPlace); }

struct Tile {
  std::vector<Run> runs;
  /// The runs' entries, one after the other.
  std::vector<std::uint16_t> places;
  std::vector<float> weights;
  /// Above 1, an entry is a span: a pixel with its weights in so many bins, from the run's on.
  /// A run hands its sums for the later bins to the next run, which is then that of the next bin.
  std::size_t span_bins = 1;
  /// It is false if the pattern has too many bins for that.
  bool are_sums_cached = true;
};

using TileLayout = std::vector<Tile>;

TileLayout make_tile_layout(const Plan& plan, std::size_t threads);

}  // namespace ringfold::cpu
