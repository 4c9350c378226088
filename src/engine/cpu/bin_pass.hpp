// From one decoded frame to its sums, a bin at a time: for the statistics that are not additive.
#pragma once

#include <cstdint>

#include "engine/cpu/band_layout.hpp"
#include "engine/cpu/kernels.hpp"
#include "engine/engine.hpp"

namespace ringfold::cpu {

/// Returns the frame's kSuspect bits.
std::uint32_t reduce_bins(const Reduction& reduction, const Statistic& statistic,
                          const BandLayout& bands, const Kernels& kernels, PixelType type,
                          ByteView pixels, const BinSums<float>& sums);

}  // namespace ringfold::cpu
