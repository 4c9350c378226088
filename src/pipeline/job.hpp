// The main job, for callers within the project.
#pragma once

#include "pipeline/attachments.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold {

/// As the public `integrate`, with options that may name attachments.
JobReport run_job(const JobOptions& options, Attachments attachments, const JobObserver& observer);

}  // namespace ringfold
