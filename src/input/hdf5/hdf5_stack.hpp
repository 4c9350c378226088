// The frames in an HDF5 file.
#pragma once

#include <memory>

#include "input/stack.hpp"

namespace ringfold {

/// Without a dataset's name, finds the one stack or lists the candidates.
std::unique_ptr<Stack> open_hdf5_stack(const InputName& name, const StackOptions& options);

}  // namespace ringfold
