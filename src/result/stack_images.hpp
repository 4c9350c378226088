// The statistics of a whole stack in a result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/pixel_sums.hpp"
#include "platform/file.hpp"
#include "result/result_layout.hpp"

namespace ringfold {

void write_stack_images(const File& file, const StackArrays& arrays,
                        std::span<const PixelSums> sums);

/// From a part's StackArrays::exact_sums.
std::vector<PixelSums> read_exact_sums(const File& file, std::uint64_t offset, std::size_t pixels);

}  // namespace ringfold
