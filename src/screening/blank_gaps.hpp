// Finds the gaps between modules that a detector fills with zeros.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "input/image.hpp"

namespace ringfold {

/// Non-zero for the pixels of straight bands that hold nothing in any of the frames, although the
/// counts on both sides make that all but impossible by chance. Empty if there are none. `masked`
/// pixels, if there are any, show nothing either way.
std::vector<std::uint8_t> find_blank_gaps(std::span<const ImageView> frames,
                                          std::span<const std::uint8_t> masked);

}  // namespace ringfold
