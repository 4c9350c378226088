// Reads back what Node::field wrote.
#pragma once

#include <string>

#include "hdf5/writing.hpp"

namespace ringfold::hdf5 {

/// An array of several axes comes back flat. Throws if the dataset is absent, or of another kind.
Value read_value(hid_t parent, const std::string& path);

}  // namespace ringfold::hdf5
