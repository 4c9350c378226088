// --follow: watches the inputs for scans, and chooses whose turn it is, until nothing grows.
#pragma once

#include "job/scan_list.hpp"
#include "run/observer.hpp"

namespace ringfold {

/// Each scan ends as an ordinary job would have left it. The report lists every scan.
Report follow(ScanList& list, Observer& observer);

}  // namespace ringfold
