// --follow: integrates frames as they arrive, until none has for a while.
#pragma once

#include "job/scan_list.hpp"
#include "run/task_runner.hpp"

namespace ringfold {

/// Each scan ends as an ordinary job would have left it.
TaskResults follow(ScanList& list, const JobObserver& observer);

}  // namespace ringfold
