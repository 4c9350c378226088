// From a job's settings and inputs to its plan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "input/frame_set.hpp"
#include "pipeline/settings.hpp"
#include "plan/plan.hpp"

namespace ringfold {

/// Refuses a PONI file that was made for frames of another shape.
void check_detector_fits(const Settings& settings, const FrameSet& frames);

/// The detector's gaps, the inputs' own masks and the user's, combined. Non-zero excludes.
std::vector<std::uint8_t> combine_masks(const Settings& settings, const FrameSet& frames,
                                        std::vector<std::string>& warnings);

Plan make_job_plan(const Settings& settings, Shape shape, std::vector<std::uint8_t> masked,
                   std::size_t threads);

}  // namespace ringfold
