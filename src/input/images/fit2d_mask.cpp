// Fit2D's masks: a header of 1024 bytes, then a bit for each pixel, in rows padded to 32 bits.
#include <array>

#include "codec/byte_order.hpp"
#include "input/images/formats.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold {

Pages read_fit2d_mask(const SharedFile& file) {
  constexpr std::size_t kHeaderBytes = 1024;
  std::array<std::uint8_t, 24> header{};
  StoredBytes{file, 0, header.size()}.read(0, header);
  const Shape shape{load_little_endian<std::uint32_t>(&header[20]),
                    load_little_endian<std::uint32_t>(&header[16])};
  check_room(*file, shape, 1);
  const auto load = [file, shape](ByteSpan pixels) {
    const std::size_t row_bytes = 4 * divide_up(shape.columns, 32);
    Bytes bits(shape.rows * row_bytes);
    StoredBytes{file, kHeaderBytes, bits.size()}.read(0, bits);
    for (std::size_t row = 0; row < shape.rows; ++row) {
      for (std::size_t column = 0; column < shape.columns; ++column) {
        pixels[row * shape.columns + column] = bits[row * row_bytes + column / 8] >> column % 8 & 1;
      }
    }
  };
  PageList pages;
  pages.add(shape, {PixelType::uint8, load});
  return pages.finish();
}

}  // namespace ringfold
