#include "input/hdf5/array.hpp"

#include <filesystem>
#include <utility>

#include "hdf5/library_filters.hpp"
#include "hdf5/read_only_driver.hpp"
#include "hdf5/types.hpp"
#include "input/hdf5/stored_array.hpp"
#include "input/hdf5/virtual_array.hpp"
#include "platform/limits.hpp"
#include "platform/nearest_name.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// Names the link at which `path` breaks off.
[[noreturn]] void explain_unreachable(hid_t file, const std::string& file_name,
                                      const std::string& path, const std::string& reason) {
  std::string walked;
  for (const std::string_view part : split(path, '/')) {
    if (part.empty()) continue;
    walked.append("/").append(part);
    if (hdf5::try_open(file, walked).valid()) continue;
    if (const auto link = hdf5::external_link(file, walked)) {
      if (const auto failure = hdf5::take_open_failure())
        fail("{}::{}: {}", file_name, walked, *failure);
      // If the file is there, opening it says what is wrong with it.
      const std::string target = std::filesystem::path(file_name).parent_path() / link->file;
      if (identify(target)) hdf5::open_input(target);
      fail<MissingData>("{}::{} links to {}::{}, which cannot be found", file_name, walked,
                        link->file, link->path);
    }
    const htri_t exists = H5Lexists(file, walked.c_str(), hdf5::link_access());
    if (exists == 0) {
      const hdf5::Handle parent = hdf5::try_open(file, hdf5::parent_of(walked) + "/");
      fail<MissingData>("{}: has no {}{}", file_name, walked,
                        suggestion(part, hdf5::link_names(parent)));
    }
    break;
  }
  fail<MissingData>("{}::{}: cannot be opened: {}", file_name, path, reason);
}

/// HDF5's own cache holds 1 MiB, and would decode a chunk of several frames once for each.
hdf5::Handle dataset_access() {
  constexpr std::size_t kCacheSlots = 4099;
  constexpr std::size_t kCacheBytes = std::size_t{256} << 20;
  // Without this, numbered sources end at the first that is absent, and later frames vanish.
  constexpr hsize_t kAbsentNumberedSources = 100;
  hdf5::Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  H5Pset_chunk_cache(access, kCacheSlots, kCacheBytes, 1.0);
  H5Pset_virtual_printf_gap(access, kAbsentNumberedSources);
  hdf5::follow_links_to_writers(access);
  return access;
}

}  // namespace

hdf5::Extent Request::start() const {
  hdf5::Extent start(position.begin(), position.end());
  start.push_back(region.corner.row);
  start.push_back(region.corner.column);
  return start;
}

hdf5::Extent Request::count() const {
  hdf5::Extent count(position.size(), 1);
  count.push_back(region.shape.rows);
  count.push_back(region.shape.columns);
  return count;
}

Resolver Resolver::deeper(const std::string& place) const {
  if (depth >= limits::kLinkDepth) {
    fail("{}: its sources form a loop, or are nested more than {} deep", place, limits::kLinkDepth);
  }
  return {sources, fill_is_data, depth + 1, frame_masks};
}

hdf5::Handle open_dataset(hid_t file, const std::string& file_name, const std::string& path) {
  hdf5::register_library_filters();
  hdf5::take_open_failure();
  const hdf5::Handle access = dataset_access();
  hdf5::Handle dataset(H5Dopen2(file, path.c_str(), access));
  if (dataset.valid()) {
    if (H5Pget_external_count(hdf5::Handle(H5Dget_create_plist(dataset))) <= 0) return dataset;
    // Raw side files lie beside this one, not in the current folder. Only these datasets get the
    // prefix, since HDF5 refuses one that it has open with another.
    dataset = {};
    H5Pset_efile_prefix(access, "${ORIGIN}");
    return hdf5::own(H5Dopen2(file, path.c_str(), access), file_name + "::" + path);
  }
  const std::string reason = hdf5::last_failure().reason;
  if (H5Iget_type(hdf5::try_open(file, path)) == H5I_GROUP)
    fail("{}::{}: is a group, not a dataset", file_name, path);
  if (reason.find("bad version") != std::string::npos) {
    if (H5_VERS_MAJOR >= 2) fail("{}::{}: is damaged ({})", file_name, path, reason);
    fail("{}::{}: is damaged ({}), or in a format newer than this build's HDF5 {}.{}; if so, {}",
         file_name, path, reason, H5_VERS_MAJOR, H5_VERS_MINOR, hdf5::kNewerLibraries);
  }
  explain_unreachable(file, file_name, path, reason);
}

std::shared_ptr<Array> Array::open(hdf5::Handle dataset, DatasetName origin) {
  const std::string name = origin.file + "::" + origin.path;
  const hdf5::Handle creation = hdf5::own(H5Dget_create_plist(dataset), name);
  const auto open = H5Pget_layout(creation) == H5D_VIRTUAL ? open_virtual_array : open_stored_array;
  std::shared_ptr<Array> array = open(std::move(dataset), name, creation);
  array->origin_ = std::move(origin);
  return array;
}

Array::Array(hdf5::Handle dataset, std::string name)
    : dataset_(std::move(dataset)), name_(std::move(name)) {
  hdf5::take_open_failure();
  extent_ = hdf5::extent_of_space(hdf5::own(H5Dget_space(dataset_), name_));
  // The length of a virtual dataset without a fixed end comes from its sources.
  if (const auto failure = hdf5::take_open_failure())
    fail("{}: its length is unknown: {}", name_, *failure);
  file_ = hdf5::file_of(dataset_);
}

void Array::read(hid_t selection, hid_t memory, PixelType type, ByteSpan pixels) const {
  hdf5::check(
      H5Dread(dataset_, hdf5::native_type(type), memory, selection, H5P_DEFAULT, pixels.data()),
      "HDF5 cannot read it");
}

hdf5::Handle Array::select(const Request& request) const {
  hdf5::Handle space = hdf5::make_space(extent_);
  hdf5::check(H5Sselect_hyperslab(space, H5S_SELECT_SET, request.start().data(), nullptr,
                                  request.count().data(), nullptr),
              name_);
  return space;
}

Piece library_piece(const Request& request, std::shared_ptr<const Encoding> encoding,
                    std::function<void(hid_t, ByteSpan)> read) {
  const Shape shape = request.region.shape;
  auto chunk = std::make_shared<Chunk>();
  chunk->decoded_bytes = shape.pixels() * pixel_bytes(encoding->type);
  chunk->encoding = std::move(encoding);
  chunk->read_by_library = [read = std::move(read), count = request.count()](ByteSpan pixels) {
    read(hdf5::make_space(count), pixels);
  };
  return {std::move(chunk), 0, shape.columns, {request.target, shape}};
}

}  // namespace ringfold
