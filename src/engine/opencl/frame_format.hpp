// How the kernels are to read and judge the pixels of a batch.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/pixel_rule.hpp"
#include "platform/pixel_type.hpp"

namespace ringfold::opencl {

/// As in pixels.cl.
struct FrameFormat {
  /// Of unsigned integers in the order of the values, which have 32 bits unless the type has 64.
  PixelRule<std::uint64_t> keys;
  std::uint64_t stride_bytes;
  std::uint32_t frames;
  std::uint32_t element_bytes;
  std::uint32_t is_signed;
  std::uint32_t is_float;
};

FrameFormat make_frame_format(PixelType type, const InvalidPixels& invalid, std::size_t frames,
                              std::size_t frame_values);

}  // namespace ringfold::opencl
