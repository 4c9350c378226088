// The energy thresholds that some detectors store side by side.
#pragma once

#include <optional>
#include <string>

#include "input/hdf5/array.hpp"
#include "input/hdf5/dataset_stack.hpp"

namespace ringfold {

/// Empty if the dataset has no channel axis. With several channels, one must be asked for.
std::optional<Channel> choose_channel(const Hdf5File& file, Array& array, const Resolver& resolver,
                                      std::optional<std::size_t> asked);

}  // namespace ringfold
