// A job's patterns as the fused pass reads them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/cpu/bin_constants.hpp"
#include "engine/cpu/tile_layout.hpp"
#include "engine/reduction.hpp"

namespace ringfold::cpu {

struct FusedPattern {
  TileLayout tiles;
  BinConstants constants;
};

struct FusedLayout {
  /// Every pattern is additive. `reduction` outlives the layout.
  FusedLayout(const Reduction& reduction, std::size_t threads);

  std::vector<FusedPattern> patterns;
  /// A bit plane of the pixels that matter, up to a whole number of tiles.
  std::vector<std::uint8_t> unmasked;
};

}  // namespace ringfold::cpu
