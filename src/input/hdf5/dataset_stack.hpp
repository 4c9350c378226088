// One HDF5 dataset as a stack: its last two axes are the image, the others count the frames.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hdf5/handle.hpp"
#include "input/stack.hpp"

namespace ringfold {

struct Hdf5File {
  /// As the user wrote it.
  std::string name;
  hdf5::Handle handle;
};

std::unique_ptr<Stack> open_dataset_stack(std::shared_ptr<const Hdf5File> file,
                                          const std::string& path, const StackOptions& options);

}  // namespace ringfold
