// Options that are given once, or once for each of several geometries.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ringfold/options.hpp"

namespace ringfold {

/// Holds the values of `kGeometryOptions`, by name.
using GeometryFiles = std::map<std::string_view, std::vector<std::string>>;

/// Several PONI files make a geometry of each input.
void distribute(GeometryFiles files, JobOptions& options);

}  // namespace ringfold
