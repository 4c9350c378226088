// An image as a stream sends it, and as the chunk of an HDF5 dataset.
#pragma once

#include <cstdint>

#include "codec/filters.hpp"
#include "input/image.hpp"

namespace ringfold {

enum class Packing : std::uint8_t {
  plain,
  bitshuffle_lz4,
  bitshuffle_zstd,
  /// This is a chunk of HDF5's LZ4 filter.
  lz4_chunk,
  /// This is one block without a header.
  lz4_block,
};

struct Payload {
  Shape shape;
  PixelType type = PixelType::uint8;
  Packing packing = Packing::plain;
  ByteView bytes;

  [[nodiscard]] std::size_t decoded_bytes() const { return shape.pixels() * pixel_bytes(type); }
  /// Returns the filters under which it is a chunk.
  [[nodiscard]] Filters filters() const;
  /// Checks the sizes without decoding, and throws DamagedData.
  void check() const;
  /// Throws DamagedData.
  [[nodiscard]] Image decode() const;
};

/// The chunk is `prefix` followed by `rest`, which points into a payload.
struct PayloadChunk {
  Bytes prefix;
  ByteView rest;
  /// The dataset's filters do not apply to it.
  bool is_plain;

  [[nodiscard]] std::size_t size_bytes() const { return prefix.size() + rest.size(); }
};

/// Only a payload that is packed otherwise than the dataset has to be decoded, and may then throw
/// DamagedData.
PayloadChunk chunk_for(const Payload& payload, Packing of_dataset);

}  // namespace ringfold
