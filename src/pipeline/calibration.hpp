// What a PONI file and the job's images say about each pixel of one geometry's frames.
#pragma once

#include <string>
#include <vector>

#include "input/frame_set.hpp"
#include "pipeline/settings.hpp"
#include "plan/make_plan.hpp"

namespace ringfold {

/// What is gathered on the way.
struct Findings {
  /// The files that were read.
  Links links;
  std::vector<std::string> warnings;
};

/// Refuses a PONI file or an image that was made for frames of another shape. The module's mask
/// combines the detector's gaps, the inputs' own masks and the user's. Its dark is a whole row's.
Module calibrate(const Settings& settings, const ModuleSettings& own, const FrameSet& frames,
                 Findings& findings);

}  // namespace ringfold
