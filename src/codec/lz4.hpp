// LZ4 through liblz4, and the rules of its block format that our own decoders keep.
#pragma once

#include <cstddef>

#include "platform/buffer.hpp"

namespace ringfold {

namespace lz4 {

/// A sequence is a token, literals, a 2-byte offset and a match. A nibble of the token that holds
/// this value is continued in further bytes.
inline constexpr unsigned kLongLength = 15;
inline constexpr unsigned kShortestMatch = 4;
/// The last match starts at least this far from the end of the block...
inline constexpr unsigned kLastMatchStart = 12;
/// ...and ends at least this far from it.
inline constexpr unsigned kLastLiterals = 5;

/// How far a PlaneDecoder may read after its input and write after its output, whatever the block.
inline constexpr std::size_t kSlackBytes = 256;

/// Decodes a block to exactly `decoded.size()` bytes, which are planes of `plane_bytes` each.
/// Returns how many it has written, or 0 for a damaged block. The planes that it has not written
/// equal the last that it has.
using PlaneDecoder = std::size_t (*)(ByteView block, ByteSpan decoded, std::size_t plane_bytes);

/// With the best instruction set that this processor has.
std::size_t decode_planes(ByteView block, ByteSpan decoded, std::size_t plane_bytes);

/// Writes what a PlaneDecoder has not.
void repeat_last_plane(ByteSpan decoded, std::size_t written_bytes, std::size_t plane_bytes);

}  // namespace lz4

/// True if `block` decodes to exactly `decoded.size()` bytes.
[[nodiscard]] bool decode_lz4_block(ByteView block, ByteSpan decoded);

// These two take a chunk of HDF5's filter 32004, and throw DamagedData.

/// Checks its header, and returns the size of its blocks when they are decoded.
std::size_t lz4_block_bytes(const std::uint8_t* header, std::size_t decoded_bytes);
void decode_lz4_chunk(ByteView chunk, ByteSpan decoded);

}  // namespace ringfold
