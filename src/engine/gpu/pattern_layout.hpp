// A job's patterns as the GPU kernels read them.
#pragma once

#include <cstddef>
#include <variant>
#include <vector>

#include "engine/bin_major_plan.hpp"
#include "engine/gpu/tile_layout.hpp"
#include "engine/reduction.hpp"

namespace ringfold::gpu {

/// Tiles for an additive pattern, and bins for any other, or where all the sums are wanted.
using PatternLayout = std::variant<TileLayout, BinMajorPlan>;

std::vector<PatternLayout> make_pattern_layouts(const Reduction& reduction, std::size_t threads);

/// The partial sums, or the gathered values, of the pattern that has the most.
std::size_t scratch_floats_per_frame(const Reduction& reduction,
                                     const std::vector<PatternLayout>& layouts);

}  // namespace ringfold::gpu
