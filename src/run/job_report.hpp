// How the parts of a JobReport are filled in.
#pragma once

#include <map>
#include <string>

#include "ringfold/integrate.hpp"

namespace ringfold {

void mark_failed(ScanReport& scan, const Error& error);

/// Sets the report's counts to those of its scans together.
void add_up_scans(JobReport& report);

/// Adds to the report's times, and names the stage that is then the limit.
void add_stage_seconds(JobReport& report, const std::map<std::string, double>& stage_seconds);

}  // namespace ringfold
