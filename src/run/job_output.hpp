// Decides what a job may do with the files at its output: start, resume, leave alone or refuse.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/settings.hpp"
#include "result/output_file.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold {

/// Refuses a job that would write to one of the files that it reads, under whatever name.
void protect_files(const Links& read, const std::vector<std::string>& outputs,
                   const std::optional<std::string>& report);

/// The same, for `links` and the files that the settings name.
void protect_inputs(const Settings& settings, const std::vector<std::string>& outputs,
                    const Links& links);

/// The status of each row, if the job is to be resumed and the output is already its whole result.
/// That may be an earlier release's, which adds to the `notes`.
std::optional<std::vector<FrameStatus>> finished_already(const OutputFile& output,
                                                         const JobOptions& options,
                                                         const std::string& fingerprint,
                                                         bool compare_device,
                                                         std::vector<std::string>& notes);

/// Whether there is a partial file whose rows can be kept. Refuses one of another job, unless it
/// `may_restart`.
bool can_resume(const OutputFile& output, const JobOptions& options, const std::string& fingerprint,
                bool compare_device, bool may_restart);

/// Sets the counts.
void count_rows(const std::vector<FrameStatus>& status, ScanReport& report);

}  // namespace ringfold
