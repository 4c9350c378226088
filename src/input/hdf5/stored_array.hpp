// A dataset that holds its own pixels: chunked, contiguous, compact or in raw side files.
#pragma once

#include "input/hdf5/array.hpp"

namespace ringfold {

std::shared_ptr<Array> open_stored_array(hdf5::Handle dataset, std::string name, hid_t creation);

}  // namespace ringfold
