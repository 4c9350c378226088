// The main job, for callers within the project.
#pragma once

#include <string>

#include "job/scan_list.hpp"
#include "ringfold/integrate.hpp"
#include "run/task_runner.hpp"

namespace ringfold {

/// As the public `integrate`. The list's settings may name attachments.
JobReport run_job(ScanList& list, const JobObserver& observer);

/// What a job returns once its scans have been run and labelled. Writes the master file, a text
/// output and the report, or throws the failure of a job's only result.
JobReport conclude(const ScanList& list, TaskResults results, const JobObserver& observer);

}  // namespace ringfold
