// The byte-offset coding of CBF, in which each pixel is a difference from the one before.
#pragma once

#include <cstdint>
#include <span>

#include "platform/buffer.hpp"

namespace ringfold {

/// These take as much of `coded` as fills `pixels`, and throw DamagedData if it is too short.
/// Writers let the sums wrap round in the pixel's own width, so narrower pixels are the low bits.
void add_differences(ByteView& coded, std::uint32_t before, std::span<std::uint32_t> pixels);
void add_differences(ByteView& coded, std::uint64_t before, std::span<std::uint64_t> pixels);

}  // namespace ringfold
