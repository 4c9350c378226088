// Frames in an array of the caller's, in any order of axes, on the host or on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "platform/buffer.hpp"
#include "platform/pixel_type.hpp"
#include "platform/shape.hpp"

namespace ringfold {

struct FrameArray {
  const std::uint8_t* data = nullptr;
  PixelType type = PixelType::uint8;
  bool big_endian = false;
  /// At least two axes. The last two are a frame's.
  std::vector<std::size_t> lengths;
  std::vector<std::ptrdiff_t> strides_bytes;

  [[nodiscard]] Shape shape() const { return {lengths.end()[-2], lengths.back()}; }
  [[nodiscard]] std::size_t frames() const;
  [[nodiscard]] const std::uint8_t* frame(std::size_t index) const;
  /// Whether each frame is as a decoder would write it: aligned, little-endian and row by row.
  [[nodiscard]] bool plain() const;

  /// On the host: the frame itself if it is plain, and otherwise a plain copy in `spare`.
  const std::uint8_t* plain_frame(std::size_t index, Bytes& spare) const;
};

}  // namespace ringfold
