// Chunks that a compressor's own library decodes. One that is damaged throws DamagedData.
#pragma once

#include <cstddef>
#include <optional>

#include "platform/buffer.hpp"

namespace ringfold {

// These return how many bytes the chunk held, and refuse one that does not fit into `room`.

std::size_t decode_lzf(ByteView stored, ByteSpan room);
std::size_t decode_zstd(ByteView stored, ByteSpan room);
std::size_t decode_blosc(ByteView stored, ByteSpan room);
std::size_t decode_blosc2(ByteView stored, ByteSpan room);

/// Returns nothing in place of throwing.
std::optional<std::size_t> try_decode_zstd(ByteView stored, ByteSpan room);

// These tell how much room that takes.

std::size_t lzf_decoded_bytes(ByteView stored);
std::size_t zstd_decoded_bytes(ByteView stored);
std::size_t blosc_decoded_bytes(ByteView stored);
std::size_t blosc2_decoded_bytes(ByteView stored);

/// Tells whether this build has c-blosc2.
bool has_blosc2();

}  // namespace ringfold
