// Reads back what Node::field wrote.
#pragma once

#include <string>

#include "hdf5/writing.hpp"

namespace ringfold::hdf5 {

/// An array of several axes comes back flat. Throws if the dataset is absent, or of another kind.
Value read_value(hid_t parent, const std::string& path);

template <class T>
T read_value_as(hid_t parent, const std::string& path) {
  Value value = read_value(parent, path);
  if (!std::holds_alternative<T>(value)) fail("{} has been altered", path);
  return std::get<T>(std::move(value));
}

}  // namespace ringfold::hdf5
