// Deflate streams, whose checksum is verified.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "platform/buffer.hpp"

namespace ringfold {

enum class DeflateWrapper : std::uint8_t { zlib, gzip };

struct StreamSizes {
  std::size_t packed = 0;
  std::size_t unpacked = 0;
};

/// Decodes the first of some streams. Returns nothing if `room` is too small.
std::optional<StreamSizes> inflate_first(ByteView streams, DeflateWrapper wrapper, ByteSpan room);

/// Returns how many bytes the stream held. Throws DamagedData, also if `room` is too small.
std::size_t inflate(ByteView stream, DeflateWrapper wrapper, ByteSpan room);

}  // namespace ringfold
