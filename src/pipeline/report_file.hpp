// --report: a job's figures as JSON.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "ringfold/integrate.hpp"

namespace ringfold {

/// Refuses a path that cannot be written, or that holds anything but an earlier report.
void check_report_path(const std::string& path, bool overwrite);

inline constexpr std::array<std::string_view, 5> kScanStateNames{"waiting", "unfinished", "done",
                                                                 "done_earlier", "failed"};
std::string_view name_of(ScanState state);

std::string report_as_json(const JobReport& report);

}  // namespace ringfold
