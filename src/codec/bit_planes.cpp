#include "codec/bit_planes.hpp"

#include <array>
#include <cstring>

namespace ringfold {
namespace {

/// The compiler's own vector types, which every processor's baseline has.
constexpr std::size_t kVectorBytes = 16;
using ByteVector = std::uint8_t __attribute__((vector_size(kVectorBytes)));
using WordVector = std::uint64_t __attribute__((vector_size(kVectorBytes)));

/// Afterwards, byte k of row j is what bit j of byte k of the eight rows spelled.
void transpose_rows(WordVector (&rows)[8]) {
  constexpr std::array<std::uint64_t, 3> kLowBlocks{0x5555555555555555, 0x3333333333333333,
                                                    0x0F0F0F0F0F0F0F0F};
#pragma GCC unroll 3
  for (unsigned round = 0; round < 3; ++round) {
    const unsigned distance = 1U << round;
#pragma GCC unroll 8
    for (unsigned row = 0; row < 8; ++row) {
      if ((row & distance) != 0) continue;
      const WordVector change =
          ((rows[row] >> distance) ^ rows[row + distance]) & kLowBlocks[round];
      rows[row + distance] ^= change;
      rows[row] ^= change << distance;
    }
  }
}

/// Writes the bytes of both in turns, to two vectors.
[[gnu::always_inline]] inline void zip(ByteVector even, ByteVector odd, ByteVector* out) {
  out[0] =
      __builtin_shufflevector(even, odd, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  out[1] = __builtin_shufflevector(even, odd, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30,
                                   15, 31);
}

/// Deals the bytes out to the vectors in turn. Zipping the two halves rotates the bits of each
/// byte's index by one, and four rotations bring its vector's number to the top of the index.
template <std::size_t Count>
[[gnu::always_inline]] inline void deinterleave(ByteVector (&bytes)[Count]) {
  const auto zip_halves = [](const ByteVector* in, ByteVector* out) {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Count / 2; ++i) zip(in[i], in[Count / 2 + i], out + 2 * i);
  };
  ByteVector other[Count];
  for (int twice = 0; twice < 2; ++twice) {
    zip_halves(bytes, other);
    zip_halves(other, bytes);
  }
}

/// Does as many columns as fill whole vectors, and returns that count.
template <std::size_t ElementBytes>
std::size_t shuffle_vectors(const std::uint8_t* elements, std::size_t plane_bytes,
                            std::uint8_t* planes) {
  std::size_t column = 0;
  for (; column + kVectorBytes <= plane_bytes; column += kVectorBytes) {
    ByteVector bytes[8 * ElementBytes];
    std::memcpy(bytes, elements + 8 * column * ElementBytes, sizeof bytes);
    deinterleave(bytes);
    for (std::size_t byte = 0; byte < ElementBytes; ++byte) {
      WordVector rows[8];
      WordVector any{};
      for (std::size_t i = 0; i < 8; ++i) {
        std::memcpy(&rows[i], &bytes[i * ElementBytes + byte], kVectorBytes);
        any |= rows[i];
      }
      if ((any[0] | any[1]) != 0) transpose_rows(rows);
      for (std::size_t bit = 0; bit < 8; ++bit)
        std::memcpy(planes + (8 * byte + bit) * plane_bytes + column, &rows[bit], kVectorBytes);
    }
  }
  return column;
}

}  // namespace

void shuffle_bits(ByteView elements, std::size_t element_bytes, ByteSpan planes) {
  const std::size_t plane_bytes = elements.size() / element_bytes / 8;
  std::size_t done = 0;
  if (element_bytes == 1) done = shuffle_vectors<1>(elements.data(), plane_bytes, planes.data());
  if (element_bytes == 2) done = shuffle_vectors<2>(elements.data(), plane_bytes, planes.data());
  if (element_bytes == 4) done = shuffle_vectors<4>(elements.data(), plane_bytes, planes.data());
  if (element_bytes == 8) done = shuffle_vectors<8>(elements.data(), plane_bytes, planes.data());
  for (std::size_t byte = 0; byte < element_bytes; ++byte) {
    for (std::size_t column = done; column < plane_bytes; ++column) {
      std::uint64_t rows = 0;
      for (std::size_t i = 0; i < 8; ++i) {
        rows |= std::uint64_t{elements[(8 * column + i) * element_bytes + byte]} << (8 * i);
      }
      rows = transpose_bits(rows);
      for (std::size_t bit = 0; bit < 8; ++bit) {
        planes[(8 * byte + bit) * plane_bytes + column] =
            static_cast<std::uint8_t>(rows >> (8 * bit));
      }
    }
  }
}

}  // namespace ringfold
