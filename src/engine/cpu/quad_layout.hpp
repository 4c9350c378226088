// The plan as the general pass reads it: each bin's pixels in fours that are neighbours in memory.
//
// A ring crosses a row in a few adjacent pixels, so one load fetches them and nothing is gathered.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/cpu/tile_layout.hpp"

namespace ringfold::cpu {

inline constexpr std::size_t kQuadPixels = 4;

struct QuadLayout {
  /// An entry is a quad: its first pixel, and four weights. A tile has one run for each of its
  /// bins.
  std::vector<Tile> tiles;
  /// The runs before each tile, and those of all.
  std::vector<std::size_t> first_run;
  /// A bit plane of the pixels that are in some bin.
  std::vector<std::uint64_t> unmasked;
};

QuadLayout make_quad_layout(const Plan& plan, std::size_t threads);

}  // namespace ringfold::cpu
