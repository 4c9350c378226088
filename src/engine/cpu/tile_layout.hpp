// The plan as the CPU kernels read it: tiles of consecutive pixels, each a list of runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "plan/plan.hpp"

namespace ringfold::cpu {

struct Run {
  std::uint32_t bin;
  /// Entries come in pairs; an odd one gets a partner of weight 0.
  std::uint32_t pairs;
};

/// The fused pass gives a pixel's place in steps of 8 bytes, which an address can scale. In a
/// QuadLayout, a place is the number of a quad's first pixel.
inline constexpr std::size_t kCountsPerPlace = 4;

struct Tile {
  std::vector<Run> runs;
  /// The runs' entries, one after the other.
  std::vector<std::uint16_t> places;
  std::vector<float> weights;
};

using TileLayout = std::vector<Tile>;

TileLayout make_tile_layout(const Plan& plan, std::size_t threads);

}  // namespace ringfold::cpu
