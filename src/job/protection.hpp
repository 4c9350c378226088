// Keeps a job from writing over the files that it reads, or over others of the user's.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/settings.hpp"

namespace ringfold {

/// Refuses a job that would write to one of the files that it reads, under whatever name.
void protect_files(const Links& read, const std::vector<std::string>& outputs,
                   const std::optional<std::string>& report);

/// Does the same for `links` and for the files that the settings name.
void protect_inputs(const Settings& settings, const std::vector<std::string>& outputs,
                    const std::vector<const Links*>& links);

inline constexpr std::string_view kReportKey = "ringfold_report";

/// Refuses a path that cannot be written, or that holds anything but an earlier report with `key`.
void check_report_path(const std::string& path, std::string_view key = kReportKey);

}  // namespace ringfold
