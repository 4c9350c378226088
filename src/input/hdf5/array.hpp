// An HDF5 dataset of images, stored or virtual, that can say where any part of an image lies.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "hdf5/reading.hpp"
#include "input/hdf5/pieces.hpp"

namespace ringfold {

/// Part of a frame was never written, or its file is not there. Any other Error means damage.
class MissingData : public Error {
 public:
  using Error::Error;
};

/// Runs `step`, and turns its failure into the fault of one frame.
template <class Step>
std::optional<Fault> fault_of(const Step& step) {
  try {
    step();
    return std::nullopt;
  } catch (const MissingData& error) {
    return Fault{FrameStatus::missing, error.what()};
  } catch (const Error& error) {
    return Fault{FrameStatus::damaged, error.what()};
  }
}

/// A rectangle of one image, and where its corner goes in the frame.
struct Request {
  /// The image's place on the leading axes.
  std::span<const hsize_t> position;
  Rect region;
  Point target;

  /// The same, as a box in the dataset.
  [[nodiscard]] hdf5::Extent start() const;
  [[nodiscard]] hdf5::Extent count() const;
};

class SourceCache;

/// What an array needs to follow its links.
struct Resolver {
  SourceCache& sources;
  bool fill_is_data = false;
  /// How many virtual datasets lie above.
  int depth = 0;
  /// If set, it collects the pieces of each mask that belongs to the requested image alone.
  std::vector<Pieces>* frame_masks = nullptr;

  /// Throws if the chain of sources is too long to be anything but a loop.
  [[nodiscard]] Resolver deeper(const std::string& place) const;
};

/// One energy threshold of a detector that stores several.
struct Channel {
  std::size_t axis;
  std::size_t index;
  /// Empty if the file gives none.
  std::string name;
};

/// Where a dataset was named, which links may have led away from.
struct DatasetName {
  std::string file;
  std::string path;
};

class Array : public std::enable_shared_from_this<Array> {
 public:
  static std::shared_ptr<Array> open(hdf5::Handle dataset, DatasetName origin);

  Array(hdf5::Handle dataset, std::string name);
  virtual ~Array() = default;

  [[nodiscard]] hid_t dataset() const { return dataset_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const DatasetName& origin() const { return origin_; }
  [[nodiscard]] const hdf5::Extent& extent() const { return extent_; }
  [[nodiscard]] const std::shared_ptr<const File>& file() const { return file_; }
  /// The last two axes, which must exist.
  [[nodiscard]] Shape image_shape() const { return {extent_[extent_.size() - 2], extent_.back()}; }

  /// Appends the pieces of a request that lies within the extent.
  virtual void resolve(const Request& request, const Resolver& resolver, Pieces& pieces) = 0;
  /// Throws unless `read` would find stored data everywhere. Returns the type of that data.
  virtual PixelType check_complete() = 0;
  virtual void list_links(const Resolver& resolver, Links& links) = 0;
  /// Adds what the files of its sources say about the pixels that they supply.
  virtual void add_source_facts(const Resolver& /*resolver*/,
                                const std::optional<Channel>& /*channel*/, PixelFacts& /*facts*/) {}

  /// H5Dread, for parts that the caller knows to have been written.
  void read(hid_t selection, hid_t memory, PixelType type, ByteSpan pixels) const;
  /// The dataset's space, with the request selected.
  [[nodiscard]] hdf5::Handle select(const Request& request) const;

  /// The masks that have an image for each of its own, once they have been looked for.
  std::optional<std::vector<std::shared_ptr<Array>>> frame_masks;

 protected:
  void lengthen(hsize_t least_length) { extent_.front() = std::max(extent_.front(), least_length); }

 private:
  hdf5::Handle dataset_;
  DatasetName origin_;
  std::string name_;
  hdf5::Extent extent_;
  std::shared_ptr<const File> file_;
};

/// A piece that only the HDF5 library can supply. `read` gets the space of the piece's pixels.
Piece library_piece(const Request& request, std::shared_ptr<const Encoding> encoding,
                    std::function<void(hid_t memory, ByteSpan pixels)> read);

/// Opens the dataset at `path`, through any links. Throws MissingData if one of them leads nowhere.
hdf5::Handle open_dataset(hid_t file, const std::string& file_name, const std::string& path);

}  // namespace ringfold
