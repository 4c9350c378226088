// --report: a job's figures as JSON.
#pragma once

#include <string>

#include "ringfold/integrate.hpp"

namespace ringfold {

/// Refuses a path that cannot be written, or that holds anything but an earlier report.
void check_report_path(const std::string& path, bool overwrite);

std::string report_as_json(const JobReport& report);

}  // namespace ringfold
