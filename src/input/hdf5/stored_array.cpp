#include "input/hdf5/stored_array.hpp"

#include <array>
#include <climits>
#include <filesystem>
#include <map>
#include <utility>

#include "hdf5/read_only_driver.hpp"
#include "input/hdf5/location_log.hpp"
#include "input/hdf5/storage_format.hpp"
#include "platform/arithmetic.hpp"
#include "platform/limits.hpp"

namespace ringfold {
namespace {

class StoredArray : public Array {
 public:
  StoredArray(hdf5::Handle dataset, std::string name, hid_t creation)
      : Array(std::move(dataset), std::move(name)),
        format_(read_storage_format(this->dataset(), creation, this->name())) {}

  void resolve(const Request& request, const Resolver& resolver, Pieces& pieces) final {
    if (format_.obstacle) throw Error(*format_.obstacle);
    const std::size_t earlier = pieces.size();
    try {
      locate(request, pieces);
      if (!format_.needs_library) return;
    } catch (const MissingData&) {
      if (!resolver.fill_is_data) throw;
    }
    pieces.resize(earlier);
    const auto selection = std::make_shared<hdf5::Handle>(select(request));
    pieces.push_back(library_piece(
        request, format_.encoding,
        [self = shared_from_this(), selection, type = format_.encoding->type](
            hid_t memory, ByteSpan pixels) { self->read(*selection, memory, type, pixels); }));
  }

  PixelType check_complete() final {
    if (format_.obstacle) throw Error(*format_.obstacle);
    if (!fully_written()) fail<MissingData>("parts of {} were never written", name());
    return format_.encoding->type;
  }

  void list_links(const Resolver& /*resolver*/, Links& links) override {
    links.add(file()->path(), true);
    const hdf5::Writer writer = hdf5::writer_of(dataset());
    if (writer == hdf5::Writer::swmr) links.growing.insert(file()->path());
    if (writer == hdf5::Writer::gone) links.left_open.insert(file()->path());
  }

 protected:
  /// Throws MissingData if any of the request was never written.
  virtual void locate(const Request& request, Pieces& pieces) = 0;
  [[nodiscard]] virtual bool fully_written() = 0;

  [[nodiscard]] std::size_t element_bytes() const { return pixel_bytes(format_.encoding->type); }
  void read_through_library() { format_.needs_library = true; }

  [[nodiscard]] std::shared_ptr<Chunk> make_chunk(std::uint64_t offset, std::size_t stored_bytes,
                                                  std::size_t decoded_bytes) const {
    auto chunk = std::make_shared<Chunk>();
    chunk->encoding = format_.encoding;
    chunk->stored = {file(), offset, stored_bytes};
    chunk->decoded_bytes = decoded_bytes;
    return chunk;
  }

 private:
  StorageFormat format_;
};

class ChunkedArray final : public StoredArray {
 public:
  ChunkedArray(hdf5::Handle dataset, std::string name, hid_t creation)
      : StoredArray(std::move(dataset), std::move(name), creation), chunk_(extent().size()) {
    hdf5::check(H5Pget_chunk(creation, static_cast<int>(chunk_.size()), chunk_.data()),
                this->name());
    for (const hsize_t length : chunk_) {
      if (length == 0 || length > limits::kChunkBytes / element_bytes() / chunk_elements_) {
        fail("{}: its chunks are beyond the limit of {} bytes", this->name(), limits::kChunkBytes);
      }
      chunk_elements_ *= length;
    }
    unsigned options = 0;
    H5Pget_chunk_opts(creation, &options);
    plain_edges_ = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;
  }

 private:
  void locate(const Request& request, Pieces& pieces) override {
    const std::size_t axes = request.position.size();
    const Shape tile{chunk_[axes], chunk_[axes + 1]};
    hdf5::Extent origin(axes + 2);
    std::size_t image_in_chunk = 0;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      origin[axis] = request.position[axis] / chunk_[axis] * chunk_[axis];
      image_in_chunk = image_in_chunk * chunk_[axis] + request.position[axis] % chunk_[axis];
    }
    if (std::exchange(current_slab_, origin) != origin) slab_chunks_.clear();

    const Rect& region = request.region;
    for (std::size_t row = region.corner.row / tile.rows * tile.rows; row < region.end_row();
         row += tile.rows) {
      for (std::size_t column = region.corner.column / tile.columns * tile.columns;
           column < region.end_column(); column += tile.columns) {
        origin[axes] = row;
        origin[axes + 1] = column;
        const Rect part = intersect(region, {{row, column}, tile});
        const std::size_t first = image_in_chunk * tile.pixels() +
                                  (part.corner.row - row) * tile.columns +
                                  (part.corner.column - column);
        pieces.push_back({chunk_at(origin, chunk_elements_ > tile.pixels()), first, tile.columns,
                          part.moved(region.corner, request.target)});
      }
    }
  }

  std::shared_ptr<Chunk> chunk_at(const hdf5::Extent& origin, bool shared) {
    if (const auto known = slab_chunks_.find(origin); known != slab_chunks_.end())
      return known->second;
    const auto address = hdf5::locate_chunk(dataset(), origin);
    if (!address) throw MissingData("it was never written");
    if (address->offset + address->size_bytes > file_bytes_) {
      file_bytes_ = file()->size_bytes();
      if (address->offset + address->size_bytes > file_bytes_)
        fail("its chunk lies past the end of {}", file()->path());
    }
    auto chunk =
        make_chunk(address->offset, address->size_bytes, chunk_elements_ * element_bytes());
    chunk->skipped_filters = plain_edges_ && crosses_edge(origin) ? ~0U : address->skipped_filters;
    chunk->shared = shared;
    LocationLog::note(chunk->stored, dataset(), origin);
    if (shared) slab_chunks_[origin] = chunk;
    return chunk;
  }

  [[nodiscard]] bool crosses_edge(const hdf5::Extent& origin) const {
    for (std::size_t axis = 0; axis < origin.size(); ++axis) {
      if (origin[axis] + chunk_[axis] > extent()[axis]) return true;
    }
    return false;
  }

  bool fully_written() override {
    if (!written_chunks_) {
      const hdf5::Handle space(H5Dget_space(dataset()));
      hdf5::check(H5Dget_num_chunks(dataset(), space, &written_chunks_.emplace()), name());
    }
    hsize_t due = 1;
    for (std::size_t axis = 0; axis < chunk_.size(); ++axis)
      due *= divide_up(extent()[axis], chunk_[axis]);
    return written_chunks_ >= due;
  }

  hdf5::Extent chunk_;
  std::size_t chunk_elements_ = 1;
  /// The writer chose not to filter chunks that reach past the dataset, and marks them in no way.
  bool plain_edges_ = false;
  std::uint64_t file_bytes_ = 0;
  std::optional<hsize_t> written_chunks_;
  /// The chunks that the current image shares with its neighbours.
  hdf5::Extent current_slab_;
  std::map<hdf5::Extent, std::shared_ptr<Chunk>> slab_chunks_;
};

class ContiguousArray final : public StoredArray {
 public:
  ContiguousArray(hdf5::Handle dataset, std::string name, hid_t creation)
      : StoredArray(std::move(dataset), std::move(name), creation) {
    H5D_space_status_t status{};
    hdf5::check(H5Dget_space_status(this->dataset(), &status), this->name());
    written_ = status != H5D_SPACE_STATUS_NOT_ALLOCATED;
    if (H5Pget_layout(creation) == H5D_COMPACT || H5Pget_external_count(creation) > 0) {
      read_through_library();
      check_side_files(creation);
    } else {
      offset_ = H5Dget_offset(this->dataset());
    }
  }

  void list_links(const Resolver& resolver, Links& links) override {
    StoredArray::list_links(resolver, links);
    for (const std::string& path : side_files_) links.add(path, true);
  }

 private:
  /// HDF5 reads zeros where a raw side file ends early.
  void check_side_files(hid_t creation) {
    std::uint64_t due_bytes = H5Tget_size(hdf5::Handle(H5Dget_type(dataset())));
    for (const hsize_t length : extent()) due_bytes *= length;
    for (unsigned i = 0; std::cmp_less(i, H5Pget_external_count(creation)) && due_bytes > 0; ++i) {
      std::array<char, PATH_MAX> path{};
      off_t offset = 0;
      hsize_t bytes = 0;
      hdf5::check(H5Pget_external(creation, i, path.size() - 1, path.data(), &offset, &bytes),
                  name());
      side_files_.push_back(std::filesystem::path(file()->path()).parent_path() / path.data());
      bytes = std::min<std::uint64_t>(bytes, due_bytes);
      if (File::open_input(side_files_.back()).size_bytes() <
          static_cast<std::uint64_t>(offset) + bytes) {
        fail("{}: its raw data file {} is too short", name(), side_files_.back());
      }
      due_bytes -= bytes;
      written_ = true;
    }
  }

  void locate(const Request& request, Pieces& pieces) override {
    if (!written_) throw MissingData("it was never written");
    std::uint64_t image = 0;
    for (std::size_t axis = 0; axis < request.position.size(); ++axis) {
      image = image * extent()[axis] + request.position[axis];
    }
    // The request's whole rows make a chunk without filters.
    const Shape shape = image_shape();
    const Rect& region = request.region;
    const std::size_t row_bytes = shape.columns * element_bytes();
    const std::size_t bytes = region.shape.rows * row_bytes;
    if (bytes > limits::kChunkBytes)
      fail("its rows are beyond the limit of {} bytes", limits::kChunkBytes);
    pieces.push_back(
        {make_chunk(offset_ + (image * shape.rows + region.corner.row) * row_bytes, bytes, bytes),
         region.corner.column,
         shape.columns,
         {request.target, region.shape}});
    LocationLog::note(pieces.back().chunk->stored);
  }

  bool fully_written() override { return written_; }

  bool written_ = false;
  std::uint64_t offset_ = 0;
  std::vector<std::string> side_files_;
};

}  // namespace

std::shared_ptr<Array> open_stored_array(hdf5::Handle dataset, std::string name, hid_t creation) {
  if (H5Pget_layout(creation) == H5D_CHUNKED) {
    return std::make_shared<ChunkedArray>(std::move(dataset), std::move(name), creation);
  }
  return std::make_shared<ContiguousArray>(std::move(dataset), std::move(name), creation);
}

}  // namespace ringfold
