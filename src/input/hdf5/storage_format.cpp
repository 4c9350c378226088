#include "input/hdf5/storage_format.hpp"

#include <algorithm>
#include <array>

#include "hdf5/types.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// Booleans are enumerations over an integer.
hdf5::Handle number_type(hid_t dataset) {
  hdf5::Handle type(H5Dget_type(dataset));
  return H5Tget_class(type) == H5T_ENUM ? hdf5::Handle(H5Tget_super(type)) : std::move(type);
}

/// The smallest of our types that holds every value.
PixelType nearest_pixel_type(hid_t type) {
  const std::size_t bytes = H5Tget_size(type);
  if (H5Tget_class(type) == H5T_FLOAT) return bytes <= 4 ? PixelType::float32 : PixelType::float64;
  return integer_type(bytes, H5Tget_sign(type) == H5T_SGN_2);
}

/// Whether the stored elements are our type's bits, in either byte order.
bool is_plain(hid_t type, PixelType pixel_type) {
  const hdf5::Handle ours(H5Tcopy(hdf5::native_type(pixel_type)));
  return H5Tset_order(ours, H5Tget_order(type)) >= 0 && H5Tequal(ours, type) > 0;
}

/// Only a chunk that belongs to one image, and is made when that is written, shows that it was.
std::optional<Filling> filling_of(hid_t creation) {
  H5D_alloc_time_t allocation{};
  H5Pget_alloc_time(creation, &allocation);
  Filling filling{0, allocation == H5D_ALLOC_TIME_EARLY};
  if (H5Pget_layout(creation) == H5D_CHUNKED && !filling.is_allocated_early) {
    std::array<hsize_t, H5S_MAX_RANK> chunk{};
    const int leading_axes = std::max(H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data()) - 2, 0);
    if (std::count(chunk.begin(), chunk.begin() + leading_axes, 1) == leading_axes)
      return std::nullopt;
  }
  H5D_fill_time_t fill_time{};
  H5Pget_fill_time(creation, &fill_time);
  if (fill_time == H5D_FILL_TIME_NEVER ||
      H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &filling.value) < 0)
    filling.value = 0;
  return filling;
}

}  // namespace

bool holds_numbers(hid_t dataset) {
  const H5T_class_t kind = H5Tget_class(number_type(dataset));
  return kind == H5T_INTEGER || kind == H5T_FLOAT;
}

StorageFormat read_storage_format(hid_t dataset, hid_t creation, const std::string& name) {
  if (!holds_numbers(dataset)) fail("{}: does not hold numbers", name);
  const hdf5::Handle type = number_type(dataset);
  Encoding encoding;
  encoding.type = nearest_pixel_type(type);
  encoding.filling = filling_of(creation);
  encoding.big_endian = H5Tget_order(type) == H5T_ORDER_BE && H5Tget_size(type) > 1;

  StorageFormat format;
  std::optional<std::string> absent_plugin;
  const auto filter_count = static_cast<unsigned>(hdf5::check(H5Pget_nfilters(creation), name));
  for (unsigned k = 0; k < filter_count; ++k) {
    std::array<unsigned, 32> parameters{};
    std::size_t count = parameters.size();
    std::array<char, 64> label{};
    unsigned flags = 0;
    const H5Z_filter_t id =
        hdf5::check(H5Pget_filter2(creation, k, &flags, &count, parameters.data(), label.size(),
                                   label.data(), nullptr),
                    name);
    encoding.filters.push_back(
        {id, {parameters.begin(), parameters.begin() + std::min(count, parameters.size())}});
    if (H5Zfilter_avail(id) <= 0) {
      absent_plugin =
          fmt::format("it needs HDF5 filter {} ({}), and no plugin for that is in HDF5_PLUGIN_PATH",
                      id, excerpt(split(label.data(), ';').front()));
      if (id == Filter::kBlosc2) *absent_plugin += fmt::format("; {}", hdf5::kNewerLibraries);
    }
  }
  format.needs_library = !is_plain(type, encoding.type) || !can_decode(encoding.filters);
  if (format.needs_library) format.obstacle = absent_plugin;
  format.encoding = std::make_shared<const Encoding>(std::move(encoding));
  return format;
}

}  // namespace ringfold
