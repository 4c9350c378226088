// The shape of a job's scan, and its counters row by row.
#pragma once

#include "input/frame_set.hpp"
#include "job/settings.hpp"
#include "result/description.hpp"

namespace ringfold {

/// Adds the files that it read to `links`.
ScanRecord read_scan(const Settings& settings, FrameSet& frames, const FrameSelection& selection,
                     Links& links, std::vector<std::string>& warnings);

}  // namespace ringfold
