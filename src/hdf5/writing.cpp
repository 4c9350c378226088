#include "hdf5/writing.hpp"

#include <type_traits>

#include "hdf5/growing_dataset.hpp"

namespace ringfold::hdf5 {
namespace {

template <class T>
Handle type_for() {
  if constexpr (std::is_same_v<T, std::string>) {
    Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
  } else if constexpr (std::is_same_v<T, bool>) {
    // The enumeration that h5py reads as a boolean.
    Handle type(H5Tenum_create(H5T_NATIVE_INT8));
    const bool no = false;
    const bool yes = true;
    H5Tenum_insert(type, "FALSE", &no);
    H5Tenum_insert(type, "TRUE", &yes);
    return type;
  } else {
    return Handle(H5Tcopy(std::is_same_v<T, double> ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64));
  }
}

/// Calls `write(type, space, data)` with a value in the form that HDF5 takes.
template <class Write>
struct Encoder {
  Write write;

  template <class T>
  void operator()(const T& scalar) const {
    encode(std::span(&scalar, 1), Handle(H5Screate(H5S_SCALAR)));
  }

  template <class T>
  void operator()(const std::vector<T>& array) const {
    const hsize_t length = array.size();
    encode(std::span(array), Handle(H5Screate_simple(1, &length, nullptr)));
  }

  template <class T>
  void encode(std::span<const T> values, const Handle& space) const {
    if constexpr (std::is_same_v<T, std::string>) {
      std::vector<const char*> pointers;
      pointers.reserve(values.size());
      for (const std::string& text : values) pointers.push_back(text.c_str());
      write(type_for<T>(), space, static_cast<const void*>(pointers.data()));
    } else {
      write(type_for<T>(), space, values.data());
    }
  }
};

template <class Write>
void encode(const Value& value, Write write) {
  std::visit(Encoder<Write>{write}, value);
}

}  // namespace

Node::Node(hid_t id, std::string failure_prefix)
    : handle_(own(id, failure_prefix)), failure_prefix_(std::move(failure_prefix)) {}

Node Node::create_file(const std::string& path, Format format) {
  silence_errors();
  const std::string prefix = path + ": cannot write";
  const Handle access = own(H5Pcreate(H5P_FILE_ACCESS), prefix);
  check(H5Pset_file_locking(access, false, true), prefix);
  if (format == Format::earliest)
    check(H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_V18), prefix);
  // Large arrays start on a page, so that they can be mapped as numbers.
  check(H5Pset_alignment(access, 64 * kPageBytes, kPageBytes), prefix);
  // The cache would otherwise grow with the names of a long series, which are written only once.
  H5AC_cache_config_t cache{};
  cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
  check(H5Pget_mdc_config(access, &cache), prefix);
  cache.min_size = cache.initial_size = cache.max_size = 64 * kPageBytes;
  check(H5Pset_mdc_config(access, &cache), prefix);
  return {H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access), prefix};
}

Node Node::group(const char* name, const char* nexus_class) const {
  Node group(H5Gcreate2(handle_, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), failure_prefix_);
  group.attribute("NX_class", nexus_class);
  return group;
}

Node Node::open(const std::string& path) const {
  return {H5Gopen2(handle_, path.c_str(), H5P_DEFAULT), failure_prefix_};
}

Node Node::field(const char* name, const Value& value) const {
  Handle dataset;
  encode(value, [&](hid_t type, hid_t space, const void* data) {
    dataset = own(H5Dcreate2(handle_, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                  failure_prefix_);
    check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, small_transfer(), data), failure_prefix_);
  });
  return {dataset.release(), failure_prefix_};
}

Node Node::array(const char* name, std::span<const double> values,
                 std::span<const hsize_t> extent) const {
  Node node = dataset(name, H5T_NATIVE_DOUBLE, extent, H5P_DEFAULT);
  check(H5Dwrite(node.id(), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()),
        failure_prefix_);
  return node;
}

void Node::link(const char* name, const std::string& target) const {
  check(H5Lcreate_soft(target.c_str(), handle_, name, H5P_DEFAULT, H5P_DEFAULT), failure_prefix_);
}

void Node::link(const char* name, const std::string& file, const std::string& target) const {
  check(H5Lcreate_external(file.c_str(), target.c_str(), handle_, name, H5P_DEFAULT, H5P_DEFAULT),
        failure_prefix_);
}

Node Node::dataset(const char* name, hid_t type, std::span<const hsize_t> extent,
                   hid_t creation) const {
  const Handle space = own(
      H5Screate_simple(static_cast<int>(extent.size()), extent.data(), nullptr), failure_prefix_);
  return {H5Dcreate2(handle_, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT),
          failure_prefix_};
}

Node Node::growing_dataset(hid_t type, std::vector<hsize_t> extent, hid_t creation) const {
  std::vector<hsize_t> most = extent;
  most.front() = H5S_UNLIMITED;
  const Handle space =
      own(H5Screate_simple(static_cast<int>(extent.size()), extent.data(), most.data()),
          failure_prefix_);
  return {H5Dcreate_anon(handle_, type, space, creation, H5P_DEFAULT), failure_prefix_};
}

void Node::adopt(const char* name, const Node& dataset) const {
  check(H5Olink(dataset.id(), handle_, name, H5P_DEFAULT, H5P_DEFAULT), failure_prefix_);
}

const Node& Node::attribute(const char* name, const Value& value) const {
  encode(value, [&](hid_t type, hid_t space, const void* data) {
    const Handle attribute =
        own(H5Acreate2(handle_, name, type, space, H5P_DEFAULT, H5P_DEFAULT), failure_prefix_);
    check(H5Awrite(attribute, type, data), failure_prefix_);
  });
  return *this;
}

void Node::close_file() { check(H5Fclose(handle_.release()), failure_prefix_); }

}  // namespace ringfold::hdf5
