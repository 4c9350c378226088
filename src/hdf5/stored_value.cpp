#include "hdf5/stored_value.hpp"

#include <utility>

#include "hdf5/reading.hpp"
#include "platform/limits.hpp"

namespace ringfold::hdf5 {
namespace {

template <class T>
Value one_or_all(std::vector<T> values, bool scalar) {
  if (scalar && values.size() == 1) return std::move(values.front());
  return values;
}

template <class T>
std::vector<T> read_all(hid_t dataset, hid_t type, std::size_t count, const std::string& path) {
  std::vector<T> values(count);
  if (count > 0) check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), path);
  return values;
}

}  // namespace

Value read_value(hid_t parent, const std::string& path) {
  const Handle dataset = try_open(parent, path);
  if (!dataset.valid() || H5Iget_type(dataset) != H5I_DATASET) fail("{} is absent", path);
  const Handle space = own(H5Dget_space(dataset), path);
  const bool scalar = H5Sget_simple_extent_type(space) == H5S_SCALAR;
  const auto count = static_cast<std::size_t>(H5Sget_simple_extent_npoints(space));
  const H5T_class_t kind = H5Tget_class(Handle(H5Dget_type(dataset)));
  if (count > limits::kFrames) fail("{} has been altered", path);
  if (kind == H5T_STRING) return one_or_all(read_texts(parent, path, count), scalar);
  if (kind == H5T_FLOAT)
    return one_or_all(read_all<double>(dataset, H5T_NATIVE_DOUBLE, count, path), scalar);
  auto integers = read_all<std::int64_t>(dataset, H5T_NATIVE_INT64, count, path);
  if (kind == H5T_ENUM && scalar) return integers.front() != 0;
  return one_or_all(std::move(integers), scalar);
}

}  // namespace ringfold::hdf5
