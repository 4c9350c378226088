// Chunks of HDF5's filter 32008. A compressed one is a header (8 bytes of decoded size, 4 of block
// size), then blocks that each start with their 4-byte length, then up to 7 plain elements.
// All integers are big-endian.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "platform/arithmetic.hpp"
#include "platform/buffer.hpp"

namespace ringfold {

inline constexpr std::size_t kChunkHeaderBytes = 12;
inline constexpr std::size_t kBlockLengthBytes = 4;
/// What every detector writes, decoded.
inline constexpr std::size_t kUsualBlockBytes = 8192;

enum class BlockCodec : std::uint8_t { none, lz4, zstd };

/// How a chunk's elements are cut into blocks.
struct BlockLayout {
  std::size_t element_bytes;
  std::size_t elements;
  /// A multiple of 8.
  std::size_t block_elements;

  /// The last elements, too few to shuffle.
  [[nodiscard]] constexpr std::size_t leftover_elements() const { return elements % 8; }
  [[nodiscard]] constexpr std::size_t leftover_bytes() const {
    return leftover_elements() * element_bytes;
  }
  [[nodiscard]] constexpr std::size_t shuffled_elements() const { return elements / 8 * 8; }
  [[nodiscard]] constexpr std::size_t blocks() const {
    return divide_up(shuffled_elements(), block_elements);
  }
  /// The last block may be short.
  [[nodiscard]] constexpr std::size_t elements_in(std::size_t block) const {
    return std::min(block_elements, shuffled_elements() - block * block_elements);
  }
};

/// A `block_elements` of 0 stands for the filter's default.
BlockLayout make_block_layout(std::size_t element_bytes, std::size_t elements,
                              std::size_t block_elements);

// The checks below throw DamagedData. All decoders use them, so that all give the same messages.

/// Checks that a chunk of `chunk_bytes` has room for its header.
void check_header_fits(std::size_t chunk_bytes);
/// Checks the header against the chunk's known size.
BlockLayout parse_chunk_header(const std::uint8_t* header, std::size_t element_bytes,
                               std::size_t elements);
/// Checks that `needed_bytes` of a block, or of its length, lie within the chunk.
void check_block_fits(std::size_t block, std::size_t needed_bytes, std::size_t remaining_bytes);
/// Removes the next `count` bytes from `rest` and returns them.
ByteView take_block_bytes(ByteView& rest, std::size_t count, std::size_t block);
void check_leftover_fits(const BlockLayout& layout, std::size_t remaining_bytes);
/// The message for a block that its codec refuses.
std::string undecodable_block(std::size_t block);

/// Decodes the compressed block with this number, after which `following_bytes` may be read.
void decode_bitshuffle_block(ByteView packed, std::size_t following_bytes, std::size_t block,
                             BlockCodec codec, std::size_t element_bytes, ByteSpan elements);

/// `uncompressed_block_elements` is used only without a codec, when there is no header.
void decode_bitshuffle(ByteView chunk, BlockCodec codec, std::size_t element_bytes,
                       std::size_t uncompressed_block_elements, ByteSpan decoded);

Bytes encode_bitshuffle_lz4(ByteView elements, std::size_t element_bytes,
                            std::size_t block_elements = 0);

}  // namespace ringfold
