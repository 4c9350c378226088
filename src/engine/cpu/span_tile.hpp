// Tiles for plans that split pixels between neighbouring bins.
#pragma once

#include <cstddef>

#include "engine/cpu/tile_layout.hpp"
#include "plan/plan.hpp"

namespace ringfold::cpu {

/// The width at which these pixels are summed fastest, or 1 if spans gain nothing. It depends on
/// the plan alone, so the order of the sums does too.
std::size_t cheapest_span_bins(const Plan& plan, std::size_t first_pixel, std::size_t pixels);

Tile make_span_tile(const Plan& plan, std::size_t first_pixel, std::size_t pixels,
                    std::size_t span_bins);

}  // namespace ringfold::cpu
