#include "stream/payload.hpp"

#include "codec/byte_order.hpp"
#include "codec/damaged_data.hpp"
#include "codec/lz4.hpp"
#include "hdf5/image_chunks.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"

namespace ringfold {

Filters Payload::filters() const {
  switch (packing) {
    case Packing::plain: return {};
    case Packing::bitshuffle_lz4: return {hdf5::bitshuffle_filter(pixel_bytes(type))};
    case Packing::bitshuffle_zstd:
      return {hdf5::bitshuffle_filter(pixel_bytes(type), BlockCodec::zstd)};
    case Packing::lz4_chunk:
    case Packing::lz4_block: break;
  }
  return {{Filter::kLz4, {0}}};
}

void Payload::check() const {
  // No codec here shrinks even zeros so far. A few bytes therefore cannot ask for much memory.
  constexpr std::size_t kMostShrinking = 1 << 12;
  if (shape.rows == 0 || shape.columns == 0 || shape.rows > limits::kFramePixels / shape.columns)
    fail<DamagedData>("its shape is {}, and the limit is {} pixels", to_string(shape),
                      limits::kFramePixels);
  const bool fits = packing == Packing::plain ? bytes.size() == decoded_bytes()
                                              : bytes.size() > decoded_bytes() / kMostShrinking;
  if (!fits || bytes.size() > limits::kChunkBytes / 4 * 3)
    fail<DamagedData>("its {} bytes cannot be {} pixels of {}", bytes.size(), to_string(shape),
                      name_of(type));
  if (packing == Packing::plain || packing == Packing::lz4_block) return;
  check_header_fits(bytes.size());
  if (packing == Packing::lz4_chunk) {
    lz4_block_bytes(bytes.data(), decoded_bytes());
  } else {
    parse_chunk_header(bytes.data(), pixel_bytes(type), shape.pixels());
  }
}

Image Payload::decode() const {
  check();
  Image image{shape, type, Bytes(decoded_bytes())};
  if (packing != Packing::lz4_block) {
    undo_filters(filters(), 0, bytes, image.pixels);
  } else if (!decode_lz4_block(bytes, image.pixels)) {
    throw DamagedData(undecodable_block(0));
  }
  return image;
}

PayloadChunk chunk_for(const Payload& payload, Packing of_dataset) {
  if (payload.packing == Packing::plain) return {{}, payload.bytes, true};
  // The LZ4 filter takes a block that has not shrunk for one that is not compressed.
  const bool is_bare = payload.packing == Packing::lz4_block;
  if (payload.packing != of_dataset || (is_bare && payload.bytes.size() >= payload.decoded_bytes()))
    return {payload.decode().pixels, {}, true};
  if (!is_bare) return {{}, payload.bytes, false};
  Bytes prefix(kChunkHeaderBytes + kBlockLengthBytes);
  store_big_endian<std::uint64_t>(payload.decoded_bytes(), prefix.data());
  store_big_endian(static_cast<std::uint32_t>(payload.decoded_bytes()), &prefix[8]);
  store_big_endian(static_cast<std::uint32_t>(payload.bytes.size()), &prefix[kChunkHeaderBytes]);
  return {std::move(prefix), payload.bytes, false};
}

}  // namespace ringfold
