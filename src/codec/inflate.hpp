// Deflate streams, whose checksum is verified.
#pragma once

#include <cstddef>
#include <cstdint>

#include "platform/buffer.hpp"

namespace ringfold {

enum class DeflateWrapper : std::uint8_t { zlib, gzip };

/// Returns how many bytes the stream held. Throws DamagedData, also if `room` is too small.
std::size_t inflate(ByteView stream, DeflateWrapper wrapper, ByteSpan room);

}  // namespace ringfold
