// Where the files lie that external links and virtual datasets name.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace ringfold::hdf5 {

/// Looks in the places where HDF5 does, in its order, but never in the current folder. The variable
/// of the environment that lists further folders differs between links and virtual datasets.
std::optional<std::string> find_linked_file(const std::filesystem::path& referrer,
                                            const std::filesystem::path& name,
                                            const char* prefix_variable);

}  // namespace ringfold::hdf5
