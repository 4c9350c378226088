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

/// `path` is `file::/dataset` or `log::COLUMN`, or else a dataset, a header key or a sidecar's key
/// for each of the inputs. A single number stands for all the frames that it goes with. Any other
/// length is refused. A frame gets NaN if its input cannot be opened or its value is absent, and so
/// do growing ones that the counter has not reached yet. Adds the files that it read to `links`.
Counter read_counter(const std::string& path, const FrameSet& frames, Links& links);

/// Refuses `count` values unless there is one for each frame, or the frames are still growing.
void check_length(const std::string& name, std::size_t count, std::size_t frames, bool growing);

}  // namespace ringfold
