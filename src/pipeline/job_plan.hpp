// From a job's settings and inputs to its plan.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "input/frame_set.hpp"
#include "pipeline/settings.hpp"
#include "plan/plan.hpp"

namespace ringfold {

/// What the PONI file and the job's images say about each pixel of the frames.
struct Calibration {
  Geometry geometry;
  /// The mask combines the detector's gaps, the inputs' own masks and the user's.
  Corrections corrections;
  /// The files that the images were read from.
  Links links;
  std::vector<std::string> warnings;
};

/// Refuses a PONI file or an image that was made for frames of another shape.
Calibration calibrate(const Settings& settings, const FrameSet& frames);

Plan make_job_plan(const Settings& settings, const Calibration& calibration, Shape shape,
                   std::size_t threads);

}  // namespace ringfold
