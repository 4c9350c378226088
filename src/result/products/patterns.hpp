// The curves or cakes of a result, for those who read them.
#pragma once

#include <optional>
#include <vector>

#include "result/reader.hpp"

namespace ringfold {

struct LoadedPatterns {
  std::vector<FrameStatus> status;
  LoadedArray intensity;
  std::optional<LoadedArray> errors;
};

/// Rows that are not done hold NaN. Pending rows at the end are left out if they are only room for
/// frames to come. With `in_map`, this loads the arrays of a reordered map.
LoadedPatterns load_patterns(const ResultReader& stored, const ResultDescription& description,
                             const OutputDescription& output, bool in_map = false);

}  // namespace ringfold
