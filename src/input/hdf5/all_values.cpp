#include "input/hdf5/all_values.hpp"

#include <algorithm>
#include <numeric>

#include "input/hdf5/mapping.hpp"
#include "platform/limits.hpp"

namespace ringfold {
namespace {

std::size_t count_values(const Array& array) {
  const hssize_t count = H5Sget_simple_extent_npoints(hdf5::make_space(array.extent()));
  if (count < 0 || static_cast<std::size_t>(count) > limits::kFrames)
    fail("{}: holds more than the limit of {} values", array.name(), limits::kFrames);
  return static_cast<std::size_t>(count);
}

/// Returns the places of the selected values that the array has, in the order of a mapping.
std::vector<std::uint32_t> list_places(hid_t selection, const Array& array) {
  std::vector<std::uint32_t> all(count_values(array));
  std::iota(all.begin(), all.end(), 0);
  if (all.empty() || H5Sget_select_type(selection) == H5S_SEL_ALL) return all;
  if (hdf5::extent_of_space(selection).size() != array.extent().size())
    fail("its source {} has another shape than the mapping says", array.name());
  const hdf5::Handle space = hdf5::make_space(array.extent());
  const hdf5::Extent origin(array.extent().size(), 0);
  hdf5::check(H5Sselect_copy(space, selection), array.name());
  hdf5::check(H5Sselect_hyperslab(space, H5S_SELECT_AND, origin.data(), nullptr,
                                  array.extent().data(), nullptr),
              array.name());
  std::vector<std::uint32_t> places(
      static_cast<std::size_t>(hdf5::check(H5Sget_select_npoints(space), array.name())));
  if (places.empty()) return places;
  hdf5::check(H5Dgather(space, all.data(), H5T_NATIVE_UINT32, view_bytes(places).size(),
                        places.data(), nullptr, nullptr),
              array.name());
  return places;
}

}  // namespace

std::vector<double> read_all_values(Array& array, const Resolver& resolver) {
  std::vector<double> values(count_values(array));
  if (values.empty()) return values;
  const hdf5::Handle creation = hdf5::own(H5Dget_create_plist(array.dataset()), array.name());
  if (H5Pget_layout(creation) != H5D_VIRTUAL) {
    array.check_complete();
    array.read(H5S_ALL, H5S_ALL, PixelType::float64,
               {reinterpret_cast<std::uint8_t*>(values.data()), view_bytes(values).size()});
    return values;
  }

  const Resolver inner = resolver.deeper(array.name());
  const MappingIndex mappings(creation, array.name());
  std::vector<std::uint8_t> is_supplied(values.size(), 0);
  for (const Mapping& mapping : mappings.all()) {
    const std::vector<std::uint32_t> targets = list_places(mapping.target_space, array);
    auto target = targets.begin();
    for (hsize_t block = 0; target != targets.end(); ++block) {
      const auto source = inner.sources.open(*array.file(), mapping.source_name(block));
      const std::vector<double> own = read_all_values(*source, inner);
      const std::vector<std::uint32_t> places = list_places(mapping.source_space, *source);
      const hssize_t due = mapping.whole_source ? 0 : H5Sget_select_npoints(mapping.source_space);
      const std::ptrdiff_t left = targets.end() - target;
      // A numbered source that is short would shift all the values after it.
      if (places.empty() ||
          std::ssize(places) < (mapping.numbered() ? std::min<hssize_t>(due, left) : left))
        fail<MissingData>("its source {} ends too soon", source->name());
      if (mapping.whole_source && !mapping.numbered() && std::ssize(places) > left)
        fail("its source {} has another shape than the mapping says", source->name());
      for (auto place = places.begin(); place != places.end() && target != targets.end();
           ++place, ++target) {
        values[*target] = own[*place];
        is_supplied[*target] = 1;
      }
    }
  }
  if (const auto absent = std::ranges::find(is_supplied, 0); absent != is_supplied.end())
    fail<MissingData>("no source is mapped to its value {}", absent - is_supplied.begin());
  return values;
}

}  // namespace ringfold
