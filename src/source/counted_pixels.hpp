// A frame as a job sees it, for pictures.
#pragma once

#include "job/settings.hpp"

namespace ringfold {

/// Returns the job's first row as float32, with NaN for each pixel that is masked or invalid.
/// Several geometries lie one below the other.
Image counted_pixels(const Settings& settings);

}  // namespace ringfold
