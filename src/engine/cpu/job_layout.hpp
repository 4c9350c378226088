// A job's patterns as the CPU engine reads them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/cpu/band_layout.hpp"
#include "engine/cpu/bin_constants.hpp"
#include "engine/cpu/tile_layout.hpp"
#include "engine/reduction.hpp"

namespace ringfold::cpu {

struct PatternLayout {
  /// For an additive pattern.
  TileLayout tiles;
  /// For any other.
  BandLayout bands;
  /// For the fused pass.
  std::optional<BinConstants> constants;
};

struct JobLayout {
  std::vector<PatternLayout> patterns;
  /// Whether chunks can take the fused pass: no pattern needs whole frames.
  bool fused = false;
  /// For the fused pass, a bit plane of the pixels that matter, up to a whole number of tiles.
  std::vector<std::uint8_t> unmasked;
};

/// `reduction` outlives the result.
JobLayout make_job_layout(const Reduction& reduction, std::size_t threads);

}  // namespace ringfold::cpu
