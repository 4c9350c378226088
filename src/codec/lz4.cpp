#include "codec/lz4.hpp"

#include <lz4.h>

#include <algorithm>
#include <utility>

#include "codec/bitshuffle.hpp"
#include "codec/byte_order.hpp"
#include "codec/damaged_data.hpp"
#include "platform/fail.hpp"

namespace ringfold {

bool decode_lz4_block(ByteView block, ByteSpan decoded) {
  const int size = LZ4_decompress_safe(
      reinterpret_cast<const char*>(block.data()), reinterpret_cast<char*>(decoded.data()),
      static_cast<int>(block.size()), static_cast<int>(decoded.size()));
  return std::cmp_equal(size, decoded.size());
}

std::size_t lz4_block_bytes(const std::uint8_t* header, std::size_t decoded_bytes) {
  const auto claimed_bytes = load_big_endian<std::uint64_t>(header);
  const std::size_t block_bytes = load_big_endian<std::uint32_t>(header + 8);
  if (claimed_bytes != decoded_bytes || block_bytes == 0) {
    fail<DamagedData>(
        "the chunk's header claims {} bytes of pixels in blocks of {}, and {} are due",
        claimed_bytes, block_bytes, decoded_bytes);
  }
  return block_bytes;
}

void decode_lz4_chunk(ByteView chunk, ByteSpan decoded) {
  check_header_fits(chunk.size());
  const std::size_t block_bytes = lz4_block_bytes(chunk.data(), decoded.size());
  ByteView rest = chunk.subspan(kChunkHeaderBytes);
  for (std::size_t block = 0; !decoded.empty(); ++block) {
    const ByteSpan target = decoded.first(std::min(block_bytes, decoded.size()));
    const std::size_t length =
        load_big_endian<std::uint32_t>(take_block_bytes(rest, kBlockLengthBytes, block).data());
    const ByteView packed = take_block_bytes(rest, length, block);
    // Unlike bitshuffle, this filter stores a block as it is when compression does not pay.
    if (length == target.size()) {
      std::ranges::copy(packed, target.begin());
    } else if (!decode_lz4_block(packed, target)) {
      throw DamagedData(undecodable_block(block));
    }
    decoded = decoded.subspan(target.size());
  }
}

}  // namespace ringfold
