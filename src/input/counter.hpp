// Numbers that were recorded with each frame: monitors, motors and the like.
#pragma once

#include <string>
#include <vector>

#include "input/frame_set.hpp"

namespace ringfold {

struct Counter {
  /// The last part of its path.
  std::string name;
  /// Empty if the file gives none.
  std::string units;
  std::vector<double> values;
};

/// `path` is `file::/dataset`, or else a dataset or an EDF header key in each of the inputs.
/// A single number stands for all the frames that it goes with. Any other length is refused.
/// The frames of an input that cannot be opened get NaN, and so do growing ones that the counter
/// has not reached yet. Adds the files that it read to `links`.
Counter read_counter(const std::string& path, const FrameSet& frames, Links& links);

}  // namespace ringfold
