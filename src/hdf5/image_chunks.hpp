// Datasets with a chunk for each image, whose chunks are written already encoded.
#pragma once

#include <span>

#include "codec/filters.hpp"
#include "hdf5/writing.hpp"
#include "platform/shape.hpp"

namespace ringfold::hdf5 {

Filter bitshuffle_filter(std::size_t element_bytes, BlockCodec codec = BlockCodec::lz4);

/// Returns the properties with which such a dataset is created.
Handle image_chunks(std::size_t leading_axes, Shape shape, const Filters& filters);

/// Writes a detector's `pixel_mask`. With `has_channel_axis` there may be several.
void write_pixel_masks(const Node& detector, std::span<const ByteView> masks, Shape shape,
                       bool has_channel_axis);

}  // namespace ringfold::hdf5
