// --report: a job's figures as JSON.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "platform/machine/energy.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold {

inline constexpr std::string_view kReportKey = "ringfold_report";

/// Refuses a path that cannot be written, or that holds anything but an earlier report with `key`.
void check_report_path(const std::string& path, std::string_view key = kReportKey);

inline constexpr std::array<std::string_view, 5> kScanStateNames{"waiting", "unfinished", "done",
                                                                 "done_earlier", "failed"};
std::string_view name_of(ScanState state);

std::string report_as_json(const JobReport& report, std::span<const EnergyReading> energy);

}  // namespace ringfold
