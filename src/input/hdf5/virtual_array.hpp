// A virtual dataset. Its mappings are followed here, not by HDF5, which would answer a missing
// source with the fill value and no error.
#pragma once

#include "input/hdf5/array.hpp"

namespace ringfold {

std::shared_ptr<Array> open_virtual_array(hdf5::Handle dataset, std::string name, hid_t creation);

}  // namespace ringfold
