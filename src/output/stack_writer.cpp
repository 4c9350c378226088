#include "output/stack_writer.hpp"

#include <array>

#include "codec/filters.hpp"
#include "hdf5/library_filters.hpp"
#include "hdf5/reading.hpp"
#include "hdf5/types.hpp"

namespace ringfold {

StackWriter::StackWriter(const std::string& path, std::size_t frames, Shape shape, PixelType type)
    : file_(hdf5::Node::create_file(path)) {
  const std::array<hsize_t, 3> extent{frames, shape.rows, shape.columns};
  const std::array<hsize_t, 3> chunk{1, shape.rows, shape.columns};
  // The filter's version 0.4, the element size, the default block size and LZ4.
  const std::array<unsigned, 5> parameters{0, 4, static_cast<unsigned>(pixel_bytes(type)), 0, 2};
  const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_chunk(creation, chunk.size(), chunk.data());
  // A plugin would rewrite the parameters; ours takes its place.
  hdf5::register_library_filters();
  H5Pset_filter(creation, Filter::kBitshuffle, H5Z_FLAG_OPTIONAL, parameters.size(),
                parameters.data());

  file_.attribute("default", "entry");
  const hdf5::Node entry = file_.group("entry", "NXentry");
  entry.attribute("default", "data");
  const hdf5::Node data = entry.group("data", "NXdata");
  data.attribute("signal", "data");
  data.dataset("data", hdf5::native_type(type), extent, creation)
      .attribute("interpretation", "image");
  dataset_ = hdf5::own(H5Dopen2(data.id(), "data", H5P_DEFAULT), file_.failure_prefix());
}

void StackWriter::write_chunk(std::size_t frame, ByteView chunk) {
  const std::array<hsize_t, 3> origin{frame, 0, 0};
  hdf5::check(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, origin.data(), chunk.size(), chunk.data()),
              file_.failure_prefix());
}

void StackWriter::copy_chunk(std::size_t from_frame, std::size_t to_frame) {
  const std::array<hsize_t, 3> origin{from_frame, 0, 0};
  hsize_t size_bytes = 0;
  hdf5::check(H5Dget_chunk_storage_size(dataset_, origin.data(), &size_bytes),
              file_.failure_prefix());
  copied_.resize(size_bytes);
  std::uint32_t skipped_filters = 0;
  hdf5::check(hdf5::read_stored_chunk(dataset_, origin, skipped_filters, copied_),
              file_.failure_prefix());
  write_chunk(to_frame, copied_);
}

void StackWriter::close() {
  dataset_ = {};
  file_.close_file();
}

}  // namespace ringfold
