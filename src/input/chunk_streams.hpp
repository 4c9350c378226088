// The ways in which a frame that is one stored chunk can be read as a stream.
#pragma once

#include <cstddef>

#include "codec/filters.hpp"
#include "input/frame.hpp"

namespace ringfold {

OpenPixels stream_of_raw(std::shared_ptr<const File> file, std::uint64_t offset);
OpenPixels stream_of_bitshuffle(StoredBytes stored, BlockCodec codec, std::size_t element_bytes);

/// Returns an empty function if these filters can only be undone on the whole chunk.
OpenPixels stream_of_chunk(const StoredBytes& stored, const Filters& filters,
                           std::size_t element_bytes, std::size_t frame_bytes);

}  // namespace ringfold
