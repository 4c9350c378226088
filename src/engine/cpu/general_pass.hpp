// From one decoded frame of any pixel type to its sums.
#pragma once

#include <cstdint>

#include "engine/cpu/tile_layout.hpp"
#include "engine/engine.hpp"

namespace ringfold::cpu {

/// Adds to `sums`, and returns the frame's kSuspect bits.
std::uint32_t add_decoded_frame(const Reduction& reduction, const TileLayout& tiles, PixelType type,
                                ByteView pixels, const BinSums<double>& sums);

}  // namespace ringfold::cpu
