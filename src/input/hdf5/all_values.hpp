// All the numbers of a small dataset of any shape, such as a counter.
#pragma once

#include <vector>

#include "input/hdf5/array.hpp"

namespace ringfold {

/// Throws if any value is absent, where HDF5 would answer with the fill value.
std::vector<double> read_all_values(Array& array, const Resolver& resolver);

}  // namespace ringfold
