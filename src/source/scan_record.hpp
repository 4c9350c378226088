// The shape of a job's scan, and its counters row by row.
#pragma once

#include <cmath>

#include "input/frame_set.hpp"
#include "job/settings.hpp"
#include "result/description.hpp"

namespace ringfold {

inline bool usable_monitor(double value) { return std::isfinite(value) && value > 0; }

/// A row of several frames has the sum of their monitors, or NaN if one is unusable, and the mean
/// of their other counters. Adds the files that it read to `links`.
ScanRecord read_scan(const Settings& settings, const FrameSet& frames,
                     const FrameSelection& selection, Links& links);

}  // namespace ringfold
