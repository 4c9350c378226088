#include "hdf5/library_filters.hpp"

#include <memory>
#include <mutex>

#include "codec/compressors.hpp"
#include "codec/filters.hpp"
#include "hdf5/handle.hpp"
#include "platform/limits.hpp"

namespace ringfold::hdf5 {
namespace {

/// HDF5's filter callback: replaces the buffer and returns its size, or 0 on failure.
template <int Id>
std::size_t undo(unsigned flags, std::size_t parameter_count, const unsigned* parameters,
                 std::size_t stored_bytes, std::size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  try {
    const Filter filter{Id, {parameters, parameters + parameter_count}};
    const ByteView stored(static_cast<const std::uint8_t*>(*buffer), stored_bytes);
    const std::size_t size = decoded_size(filter, stored);
    if (size > limits::kChunkBytes) fail("the chunk's header claims {} bytes", size);
    std::unique_ptr<void, decltype(&H5free_memory)> decoded(H5allocate_memory(size, false),
                                                            H5free_memory);
    if (!decoded) return 0;
    undo_filter(filter, stored, {static_cast<std::uint8_t*>(decoded.get()), size});
    H5free_memory(std::exchange(*buffer, decoded.release()));
    *capacity = size;
    return size;
  } catch (const std::exception& error) {
    push_failure(error.what());
    return 0;
  }
}

template <int Id>
void register_filter(const char* name) {
  // In Python, h5py may share this HDF5, and its users need the plugin that can also compress.
  if (unsigned abilities = 0; H5Zget_filter_info(Id, &abilities) >= 0) return;
  // Datasets may be created with the filter, whose chunks are then written already encoded.
  const H5Z_class2_t filter{H5Z_CLASS_T_VERS, Id, 1, 1, name, nullptr, nullptr, undo<Id>};
  check(H5Zregister(&filter), "cannot register an HDF5 filter");
}

}  // namespace

void register_library_filters() {
  static std::once_flag once;
  std::call_once(once, [] {
    silence_errors();
    register_filter<Filter::kBitshuffle>("bitshuffle");
    register_filter<Filter::kLz4>("lz4");
    register_filter<Filter::kLzf>("lzf");
    register_filter<Filter::kBlosc>("blosc");
    register_filter<Filter::kZstd>("zstd");
    if (has_blosc2()) register_filter<Filter::kBlosc2>("blosc2");
  });
}

}  // namespace ringfold::hdf5
