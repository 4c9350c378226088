// The main job in one process, and the end that it has in common with a shared job.
#pragma once

#include "job/scan_list.hpp"
#include "run/observer.hpp"

namespace ringfold {

/// Does what the public `integrate` does. The list's settings may name attachments.
Report run_job(ScanList& list, Observer& observer);

/// Takes a report that lists every scan. Writes the master file, a text output and the report file,
/// or throws the failure of a job's only result.
Report conclude(const ScanList& list, Report report, Observer& observer);

}  // namespace ringfold
