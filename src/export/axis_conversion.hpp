// Puts a result's radial axis into another unit.
#pragma once

#include <optional>
#include <vector>

#include "export/exported_output.hpp"
#include "geometry/unit.hpp"

namespace ringfold {

/// The bins' centres in `unit`, in their stored order, which for some units descends. A bin that
/// has no such coordinate gets NaN. Throws if the result does not say enough for the conversion.
std::vector<double> convert_axis(const ExportedOutput& output, const Unit& unit);

}  // namespace ringfold
