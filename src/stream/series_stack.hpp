// A series as an input, which reads like its raw file without opening that.
#pragma once

#include <memory>

#include "input/stack.hpp"
#include "stream/series.hpp"

namespace ringfold {

/// Returns nothing while the frames' shape is unknown. The input keeps the length of `state`.
std::optional<InputName> input_of_series(const std::shared_ptr<const Series>& series,
                                         const Series::State& state);

}  // namespace ringfold
