// From one decoded frame of any pixel type to the sums of an additive pattern.
#pragma once

#include <cstdint>

#include "engine/cpu/tile_layout.hpp"
#include "engine/engine.hpp"

namespace ringfold::cpu {

/// Returns the frame's kSuspect bits.
std::uint32_t sum_decoded_frame(const Pattern& pattern, const TileLayout& tiles,
                                const InvalidPixels& invalid, PixelType type, ByteView pixels,
                                const BinSums<float>& sums);

}  // namespace ringfold::cpu
