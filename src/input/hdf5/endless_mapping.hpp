// How far a mapping without a fixed end really reaches.
#pragma once

#include "input/hdf5/mapping.hpp"
#include "platform/file.hpp"

namespace ringfold {

/// The length that the virtual dataset must have to show every source of the mapping that exists.
/// HDF5 ends it silently at the last source that it can open, or at a long gap between numbered
/// ones. `length` is what HDF5 says, and `referrer` the file of the virtual dataset.
hsize_t length_with_all_sources(const Mapping& mapping, const File& referrer, hsize_t length);

}  // namespace ringfold
