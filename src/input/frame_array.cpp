#include "input/frame_array.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>

#include "platform/arithmetic.hpp"

namespace ringfold {
namespace {

template <class Bits>
Bits byte_swapped(Bits bits) {
  if constexpr (sizeof bits == 2) return __builtin_bswap16(bits);
  if constexpr (sizeof bits == 4) return __builtin_bswap32(bits);
  if constexpr (sizeof bits == 8) return __builtin_bswap64(bits);
  return bits;
}

/// In squares, so that a transposed frame is read and written within the cache.
template <class Bits>
void copy_frame(const FrameArray& array, const std::uint8_t* from, std::uint8_t* to) {
  constexpr std::size_t kSide = 64;
  const auto [rows, columns] = array.shape();
  const std::ptrdiff_t down = array.strides_bytes.end()[-2];
  const std::ptrdiff_t across = array.strides_bytes.back();
  const std::size_t width = std::abs(across) <= std::abs(down) ? columns : kSide;
  for (std::size_t top = 0; top < rows; top += kSide) {
    for (std::size_t left = 0; left < columns; left += width) {
      const std::size_t right = std::min(left + width, columns);
      for (std::size_t row = top; row < std::min(top + kSide, rows); ++row) {
        const std::uint8_t* line = from + static_cast<std::ptrdiff_t>(row) * down;
        for (std::size_t column = left; column < right; ++column) {
          Bits bits;
          std::memcpy(&bits, line + static_cast<std::ptrdiff_t>(column) * across, sizeof bits);
          if (array.big_endian) bits = byte_swapped(bits);
          std::memcpy(to + (row * columns + column) * sizeof bits, &bits, sizeof bits);
        }
      }
    }
  }
}

}  // namespace

std::size_t FrameArray::frames() const {
  return product(std::span(lengths).first(lengths.size() - 2));
}

const std::uint8_t* FrameArray::frame(std::size_t index) const {
  std::ptrdiff_t offset = 0;
  for (std::size_t axis = lengths.size() - 2; axis-- > 0; index /= lengths[axis])
    offset += static_cast<std::ptrdiff_t>(index % lengths[axis]) * strides_bytes[axis];
  return data + offset;
}

bool FrameArray::plain() const {
  const auto element = static_cast<std::ptrdiff_t>(pixel_bytes(type));
  const auto [rows, columns] = shape();
  return !big_endian && (columns == 1 || strides_bytes.back() == element) &&
         (rows == 1 || strides_bytes.end()[-2] == static_cast<std::ptrdiff_t>(columns) * element) &&
         reinterpret_cast<std::intptr_t>(data) % element == 0 &&
         std::ranges::all_of(strides_bytes, [&](auto stride) { return stride % element == 0; });
}

const std::uint8_t* FrameArray::plain_frame(std::size_t index, Bytes& spare) const {
  if (plain()) return frame(index);
  spare.resize(shape().pixels() * pixel_bytes(type));
  switch (pixel_bytes(type)) {
    case 1: copy_frame<std::uint8_t>(*this, frame(index), spare.data()); break;
    case 2: copy_frame<std::uint16_t>(*this, frame(index), spare.data()); break;
    case 4: copy_frame<std::uint32_t>(*this, frame(index), spare.data()); break;
    default: copy_frame<std::uint64_t>(*this, frame(index), spare.data());
  }
  return spare.data();
}

}  // namespace ringfold
