// Finds the frames in a file when the user has not named them.
#pragma once

#include <string>
#include <vector>

#include "input/hdf5/dataset_stack.hpp"

namespace ringfold {

/// The path of the file's one stack: a dataset, or the group of a Dectris series.
/// If there are none or several, the error says what was found.
std::string find_stack(const Hdf5File& file, std::vector<std::string>& warnings);

}  // namespace ringfold
