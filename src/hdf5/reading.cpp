#include "hdf5/reading.hpp"

#include <algorithm>
#include <utility>

#include "codec/byte_order.hpp"
#include "hdf5/read_only_driver.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold::hdf5 {
namespace {

/// A dataset or an attribute, which differ only in the names of their calls.
struct Item {
  Handle handle;
  bool is_attribute;

  [[nodiscard]] Handle type() const {
    return Handle(is_attribute ? H5Aget_type(handle) : H5Dget_type(handle));
  }
  [[nodiscard]] hssize_t count() const {
    return H5Sget_simple_extent_npoints(
        Handle(is_attribute ? H5Aget_space(handle) : H5Dget_space(handle)));
  }
  bool read(hid_t as_type, void* values) const {
    return (is_attribute
                ? H5Aread(handle, as_type, values)
                : H5Dread(handle, as_type, H5S_ALL, H5S_ALL, small_transfer(), values)) >= 0;
  }
};

Item attribute(hid_t object, const char* name) {
  return {Handle(H5Aopen(object, name, H5P_DEFAULT)), true};
}

std::vector<std::string> texts_of(const Item& item, std::size_t most) {
  const Handle type = item.type();
  if (H5Tget_class(type) != H5T_STRING || item.count() < 1 || std::cmp_greater(item.count(), most))
    return {};
  const auto count = static_cast<std::size_t>(item.count());
  std::vector<std::string> texts;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count, nullptr);
    if (!item.read(type, static_cast<void*>(pointers.data()))) return {};
    for (char* pointer : pointers) {
      texts.emplace_back(pointer == nullptr ? "" : pointer);
      H5free_memory(pointer);
    }
    return texts;
  }
  const std::size_t length = H5Tget_size(type);
  if (length > limits::kTextFileBytes * kMostTexts / std::max(count, kMostTexts)) return {};
  std::string letters(count * length, '\0');
  if (!item.read(type, letters.data())) return {};
  for (std::size_t i = 0; i < count; ++i) {
    texts.emplace_back(split(std::string_view(letters).substr(i * length, length), '\0').front());
  }
  return texts;
}

std::optional<std::uint64_t> count_in(const Item& item) {
  std::uint64_t value = 0;
  if (item.count() != 1 || !item.read(H5T_NATIVE_UINT64, &value)) return std::nullopt;
  return value;
}

std::optional<double> number_in(const Item& item) {
  double value = 0;
  if (item.count() != 1 || !item.read(H5T_NATIVE_DOUBLE, &value)) return std::nullopt;
  return value;
}

/// Empty unless the link is of this kind.
std::vector<char> link_value(hid_t parent, const std::string& name, H5L_type_t kind) {
  H5L_info_t info{};
  if (H5Lget_info(parent, name.c_str(), &info, link_access()) < 0 || info.type != kind) return {};
  std::vector<char> value(info.u.val_size);
  if (H5Lget_val(parent, name.c_str(), value.data(), value.size(), link_access()) < 0) return {};
  return value;
}

}  // namespace

Handle make_space(const Extent& extent) {
  return own(H5Screate_simple(static_cast<int>(extent.size()), extent.data(), nullptr),
             "cannot describe a shape");
}

Extent extent_of_space(hid_t space) {
  constexpr std::string_view kWhat = "cannot read a dataset's shape";
  Extent extent(static_cast<std::size_t>(check(H5Sget_simple_extent_ndims(space), kWhat)));
  check(H5Sget_simple_extent_dims(space, extent.data(), nullptr), kWhat);
  return extent;
}

std::uint64_t header_address(hid_t object) {
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info{};
  H5Oget_info3(object, &info, H5O_INFO_BASIC);
  return load_little_endian<std::uint64_t>(view_bytes(&info.token, 1).data());
#else
  H5O_info_t info{};
  H5Oget_info2(object, &info, H5O_INFO_BASIC);
  return info.addr;
#endif
}

Extent extent_of(hid_t dataset) {
  return extent_of_space(own(H5Dget_space(dataset), "cannot read a dataset's shape"));
}

herr_t read_stored_chunk(hid_t dataset, std::span<const hsize_t> origin,
                         std::uint32_t& skipped_filters, ByteSpan chunk) {
#if H5_VERSION_GE(2, 0, 0)
  std::size_t room = chunk.size();
  return H5Dread_chunk2(dataset, H5P_DEFAULT, origin.data(), &skipped_filters, chunk.data(), &room);
#else
  return H5Dread_chunk(dataset, H5P_DEFAULT, origin.data(), &skipped_filters, chunk.data());
#endif
}

Handle try_open(hid_t parent, const std::string& path) {
  return Handle(H5Oopen(parent, path.c_str(), link_access()));
}

std::vector<std::string> link_names(hid_t group) {
  std::vector<std::string> names;
  const auto keep = [](hid_t, const char* name, const H5L_info_t*, void* data) -> herr_t {
    static_cast<std::vector<std::string>*>(data)->emplace_back(name);
    return 0;
  };
  check(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, keep, &names),
        "cannot list a group");
  std::ranges::sort(names, natural_less);
  return names;
}

std::optional<ExternalLink> external_link(hid_t parent, const std::string& name) {
  const std::vector<char> value = link_value(parent, name, H5L_TYPE_EXTERNAL);
  const char* file = nullptr;
  const char* path = nullptr;
  if (value.empty() || H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, &path) < 0)
    return std::nullopt;
  return ExternalLink{file, path};
}

std::string follow_soft_links(hid_t file, std::string path) {
  for (int depth = 0; depth < limits::kLinkDepth; ++depth) {
    const std::vector<char> target = link_value(file, path, H5L_TYPE_SOFT);
    if (target.empty()) break;
    path.resize(target.front() == '/' ? 0 : path.rfind('/') + 1);
    path += target.data();
  }
  return path;
}

std::vector<std::string> read_texts(hid_t parent, const std::string& path, std::size_t most) {
  return texts_of({try_open(parent, path), false}, most);
}

std::vector<std::string> read_text_attribute(hid_t object, const char* name) {
  return texts_of(attribute(object, name), kMostTexts);
}

std::optional<double> read_number(hid_t parent, const std::string& path) {
  return number_in({try_open(parent, path), false});
}

std::optional<double> read_number_attribute(hid_t object, const char* name) {
  return number_in(attribute(object, name));
}

std::optional<std::uint64_t> read_count(hid_t parent, const std::string& path) {
  return count_in({try_open(parent, path), false});
}

std::optional<std::uint64_t> read_count_attribute(hid_t object, const char* name) {
  return count_in(attribute(object, name));
}

}  // namespace ringfold::hdf5
