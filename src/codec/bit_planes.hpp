// The bit shuffle of one block. A block of n elements, a multiple of 8, becomes planes of n/8
// bytes: plane 8j + b holds bit b of byte j of each element, the first element in the lowest bit.
#pragma once

#include <cstddef>
#include <cstdint>

#include "platform/buffer.hpp"

namespace ringfold {

/// Transposes the 8×8 bit matrix whose rows are the bytes of `bits`.
constexpr std::uint64_t transpose_bits(std::uint64_t bits) {
  std::uint64_t swapped = (bits ^ (bits >> 7)) & 0x00AA00AA00AA00AAULL;
  bits ^= swapped ^ (swapped << 7);
  swapped = (bits ^ (bits >> 14)) & 0x0000CCCC0000CCCCULL;
  bits ^= swapped ^ (swapped << 14);
  swapped = (bits ^ (bits >> 28)) & 0x00000000F0F0F0F0ULL;
  return bits ^ swapped ^ (swapped << 28);
}

/// Byte `byte` of the 8 elements that lie in byte `column` of the planes.
constexpr std::uint64_t gather_element_bytes(const std::uint8_t* planes, std::size_t plane_bytes,
                                             std::size_t column, std::size_t byte) {
  std::uint64_t rows = 0;
  for (std::size_t bit = 0; bit < 8; ++bit) {
    rows |= std::uint64_t{planes[(8 * byte + bit) * plane_bytes + column]} << (8 * bit);
  }
  return transpose_bits(rows);
}

void shuffle_bits(ByteView elements, std::size_t element_bytes, ByteSpan planes);
/// The planes that are left out equal the last that is there.
void unshuffle_bits(ByteView planes, std::size_t element_bytes, ByteSpan elements);

/// Undoes the shuffle of whole bytes that HDF5 and Blosc have. What fills no element stays last.
void unshuffle_bytes(ByteView planes, std::size_t element_bytes, ByteSpan elements);
/// Gives only as many elements as there is room for.
void unshuffle_some_bytes(ByteView planes, std::size_t element_bytes, std::size_t first_element,
                          ByteSpan elements);

}  // namespace ringfold
