// What a result records about the job that made it, wherever its frames come from.
#pragma once

#include "job/calibration_cache.hpp"
#include "job/settings.hpp"
#include "result/description.hpp"

namespace ringfold {

/// Fills in what the options and the calibration decide, and their part of the fingerprint. The
/// source adds the rows and the inputs, and the Runtime adds the bins and the device.
ResultDescription describe_job(const Settings& settings, const Calibration& calibration);

/// Returns every option that has a value, as a result stores them.
Fields list_parameters(const JobOptions& options);

}  // namespace ringfold
