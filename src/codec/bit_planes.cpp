#include "codec/bit_planes.hpp"

namespace ringfold {

void shuffle_bits(ByteView elements, std::size_t element_bytes, ByteSpan planes) {
  const std::size_t plane_bytes = elements.size() / element_bytes / 8;
  for (std::size_t byte = 0; byte < element_bytes; ++byte) {
    for (std::size_t column = 0; column < plane_bytes; ++column) {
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

void unshuffle_bits(ByteView planes, std::size_t element_bytes, ByteSpan elements) {
  const std::size_t plane_bytes = planes.size() / element_bytes / 8;
  for (std::size_t byte = 0; byte < element_bytes; ++byte) {
    for (std::size_t column = 0; column < plane_bytes; ++column) {
      const std::uint64_t bytes = gather_element_bytes(planes.data(), plane_bytes, column, byte);
      for (std::size_t i = 0; i < 8; ++i) {
        elements[(8 * column + i) * element_bytes + byte] =
            static_cast<std::uint8_t>(bytes >> (8 * i));
      }
    }
  }
}

}  // namespace ringfold
