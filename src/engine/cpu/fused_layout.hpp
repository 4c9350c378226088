// A job's patterns as the fused pass reads them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/bin_major_plan.hpp"
#include "engine/cpu/bin_constants.hpp"
#include "engine/cpu/kept_pixels.hpp"
#include "engine/cpu/tile_layout.hpp"
#include "engine/reduction.hpp"

namespace ringfold::cpu {

struct SummedPattern {
  TileLayout tiles;
  BinConstants constants;
};

/// An additive pattern is summed tile by tile, and one that rejects pixels has them all kept.
/// For azimuthal errors, the large bins are summed and the small ones kept.
struct FusedPattern {
  std::optional<SummedPattern> summed;
  /// The bins that are summed have no entries here. It gives slots in the place of pixels.
  BinMajorPlan kept_bins;
};

struct FusedLayout {
  /// `reduction` passes `can_fuse`, and outlives the layout.
  FusedLayout(const Reduction& reduction, std::size_t threads);

  std::size_t pixels;
  /// Whether every pattern is, so that zeros can be passed over.
  bool is_additive = true;
  std::vector<FusedPattern> patterns;
  KeptSlots kept;
  /// These bit planes run to a whole number of tiles. The first has the pixels that are in some
  /// bin, and the second those that matter, which for the stack's sums are all.
  std::vector<std::uint64_t> binned;
  std::vector<std::uint64_t> unmasked;
};

/// The lanes have no room for given variances.
bool can_fuse(const Reduction& reduction);

}  // namespace ringfold::cpu
