#include "hdf5/image_chunks.hpp"

#include "hdf5/library_filters.hpp"

namespace ringfold::hdf5 {

Filter bitshuffle_filter(std::size_t element_bytes, BlockCodec codec) {
  // These are the filter's version 0.4, the element size, the default block size and the codec.
  return {Filter::kBitshuffle,
          {0, 4, static_cast<unsigned>(element_bytes), 0, codec == BlockCodec::zstd ? 3U : 2U}};
}

Handle image_chunks(std::size_t leading_axes, Shape shape, const Filters& filters) {
  std::vector<hsize_t> chunk(leading_axes, 1);
  chunk.insert(chunk.end(), {shape.rows, shape.columns});
  Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_chunk(creation, static_cast<int>(chunk.size()), chunk.data());
  // A plugin would rewrite the parameters; ours takes its place.
  register_library_filters();
  for (const Filter& filter : filters) {
    H5Pset_filter(creation, filter.id, H5Z_FLAG_OPTIONAL, filter.parameters.size(),
                  filter.parameters.data());
  }
  return creation;
}

void write_pixel_masks(const Node& detector, std::span<const ByteView> masks, Shape shape,
                       bool has_channel_axis) {
  std::vector<hsize_t> extent{shape.rows, shape.columns};
  if (has_channel_axis) extent.insert(extent.begin(), masks.size());
  const Node dataset =
      detector.dataset("pixel_mask", H5T_NATIVE_UINT8, extent,
                       image_chunks(extent.size() - 2, shape, {bitshuffle_filter(1)}));
  std::vector<hsize_t> origin(extent.size(), 0);
  for (const ByteView mask : masks) {
    const Bytes chunk = encode_bitshuffle_lz4(mask, 1);
    check(H5Dwrite_chunk(dataset.id(), H5P_DEFAULT, 0, origin.data(), chunk.size(), chunk.data()),
          detector.failure_prefix());
    ++origin.front();
  }
}

}  // namespace ringfold::hdf5
