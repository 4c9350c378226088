#include "codec/bitshuffle.hpp"

#include <lz4.h>

#include "codec/bit_planes.hpp"
#include "codec/byte_order.hpp"
#include "codec/compressors.hpp"
#include "codec/damaged_data.hpp"
#include "codec/lz4.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

/// Does what an lz4::PlaneDecoder does, for a `block` that has only `following_bytes` after it.
std::size_t decode_planes(ByteView block, std::size_t following_bytes, BlockCodec codec,
                          ByteSpan planes, std::size_t plane_bytes) {
  if (codec == BlockCodec::lz4 && following_bytes >= lz4::kSlackBytes)
    return lz4::decode_planes(block, planes, plane_bytes);
  const bool is_sound = codec == BlockCodec::lz4 ? decode_lz4_block(block, planes)
                                                 : try_decode_zstd(block, planes) == planes.size();
  return is_sound ? planes.size() : 0;
}

}  // namespace

BlockLayout make_block_layout(std::size_t element_bytes, std::size_t elements,
                              std::size_t block_elements) {
  constexpr std::size_t kSmallestDefault = 128;
  if (block_elements == 0) {
    block_elements = std::max(kUsualBlockBytes / element_bytes / 8 * 8, kSmallestDefault);
  }
  if (block_elements % 8 != 0) {
    fail<DamagedData>("its block size, {} elements, is not a multiple of 8", block_elements);
  }
  return {element_bytes, elements, block_elements};
}

void check_header_fits(std::size_t chunk_bytes) {
  if (chunk_bytes < kChunkHeaderBytes) {
    fail<DamagedData>("the chunk has {} bytes, too few for its header", chunk_bytes);
  }
}

BlockLayout parse_chunk_header(const std::uint8_t* header, std::size_t element_bytes,
                               std::size_t elements) {
  const auto claimed_bytes = load_big_endian<std::uint64_t>(header);
  if (claimed_bytes != elements * element_bytes) {
    fail<DamagedData>("the chunk's header claims {} bytes of pixels, not {}", claimed_bytes,
                      elements * element_bytes);
  }
  return make_block_layout(element_bytes, elements,
                           load_big_endian<std::uint32_t>(header + 8) / element_bytes);
}

void check_block_fits(std::size_t block, std::size_t needed_bytes, std::size_t remaining_bytes) {
  if (needed_bytes > remaining_bytes) {
    fail<DamagedData>("block {} needs {} bytes but {} remain", block, needed_bytes,
                      remaining_bytes);
  }
}

ByteView take_block_bytes(ByteView& rest, std::size_t count, std::size_t block) {
  check_block_fits(block, count, rest.size());
  const ByteView taken = rest.first(count);
  rest = rest.subspan(count);
  return taken;
}

void check_leftover_fits(const BlockLayout& layout, std::size_t remaining_bytes) {
  if (layout.leftover_bytes() > remaining_bytes) {
    fail<DamagedData>("the last {} pixels need {} bytes but {} remain", layout.leftover_elements(),
                      layout.leftover_bytes(), remaining_bytes);
  }
}

std::string undecodable_block(std::size_t block) {
  return fmt::format("block {} cannot be decompressed", block);
}

void decode_bitshuffle_block(ByteView packed, std::size_t following_bytes, std::size_t block,
                             BlockCodec codec, std::size_t element_bytes, ByteSpan elements) {
  thread_local Bytes buffer;
  buffer.resize(elements.size() + lz4::kSlackBytes);
  const ByteSpan planes(buffer.data(), elements.size());
  const std::size_t written =
      decode_planes(packed, following_bytes, codec, planes, planes.size() / element_bytes / 8);
  if (written == 0) throw DamagedData(undecodable_block(block));
  unshuffle_bits(planes.first(written), element_bytes, elements);
}

void decode_bitshuffle(ByteView chunk, BlockCodec codec, std::size_t element_bytes,
                       std::size_t uncompressed_block_elements, ByteSpan decoded) {
  if (element_bytes == 0 || decoded.size() % element_bytes != 0) {
    fail<DamagedData>("{} bytes are no whole number of {}-byte elements", decoded.size(),
                      element_bytes);
  }
  const std::size_t elements = decoded.size() / element_bytes;
  const bool compressed = codec != BlockCodec::none;
  if (compressed) check_header_fits(chunk.size());
  const BlockLayout layout =
      compressed ? parse_chunk_header(chunk.data(), element_bytes, elements)
                 : make_block_layout(element_bytes, elements, uncompressed_block_elements);
  ByteView rest = chunk.subspan(compressed ? kChunkHeaderBytes : 0);

  for (std::size_t block = 0; block < layout.blocks(); ++block) {
    const ByteSpan target = decoded.subspan(block * layout.block_elements * element_bytes,
                                            layout.elements_in(block) * element_bytes);
    if (!compressed) {
      unshuffle_bits(take_block_bytes(rest, target.size(), block), element_bytes, target);
      continue;
    }
    const ByteView length = take_block_bytes(rest, kBlockLengthBytes, block);
    const ByteView packed =
        take_block_bytes(rest, load_big_endian<std::uint32_t>(length.data()), block);
    decode_bitshuffle_block(packed, rest.size(), block, codec, element_bytes, target);
  }
  check_leftover_fits(layout, rest.size());
  std::ranges::copy(rest.first(layout.leftover_bytes()),
                    decoded.last(layout.leftover_bytes()).begin());
}

Bytes encode_bitshuffle_lz4(ByteView elements, std::size_t element_bytes,
                            std::size_t block_elements) {
  const BlockLayout layout =
      make_block_layout(element_bytes, elements.size() / element_bytes, block_elements);
  const std::size_t block_bytes = layout.block_elements * element_bytes;
  // Its size is not known yet, and growing a fresh one for each frame costs copies and page faults.
  thread_local Bytes chunk;
  chunk.resize(kChunkHeaderBytes);
  store_big_endian<std::uint64_t>(elements.size(), chunk.data());
  store_big_endian(static_cast<std::uint32_t>(block_bytes), chunk.data() + 8);

  Bytes planes;
  for (std::size_t block = 0; block < layout.blocks(); ++block) {
    planes.resize(layout.elements_in(block) * element_bytes);
    shuffle_bits(elements.subspan(block * block_bytes, planes.size()), element_bytes, planes);
    const int room = LZ4_compressBound(static_cast<int>(planes.size()));
    const std::size_t start = chunk.size() + kBlockLengthBytes;
    chunk.resize(start + static_cast<std::size_t>(room));
    const auto length = static_cast<std::uint32_t>(LZ4_compress_default(
        reinterpret_cast<const char*>(planes.data()), reinterpret_cast<char*>(chunk.data() + start),
        static_cast<int>(planes.size()), room));
    store_big_endian(length, chunk.data() + start - kBlockLengthBytes);
    chunk.resize(start + length);
  }
  const ByteView leftover = elements.last(layout.leftover_bytes());
  chunk.insert(chunk.end(), leftover.begin(), leftover.end());
  Bytes exact(chunk.size());
  std::ranges::copy(chunk, exact.begin());
  return exact;
}

}  // namespace ringfold
