// A Dectris master file's links data_000001, data_000002, ... as one stack.
#pragma once

#include <memory>
#include <string>

#include "input/hdf5/dataset_stack.hpp"

namespace ringfold {

bool is_dectris_series(hid_t file, const std::string& group_path);

/// Frames keep their numbers whichever data files are absent.
std::unique_ptr<Stack> open_dectris_series(std::shared_ptr<const Hdf5File> file,
                                           const std::string& group_path,
                                           const StackOptions& options);

}  // namespace ringfold
