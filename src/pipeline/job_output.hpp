// Decides what a job may do with the files at its output: start, resume, leave alone or refuse.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "output/output_file.hpp"
#include "output/result_description.hpp"
#include "pipeline/settings.hpp"

namespace ringfold {

/// Refuses a job that would write to one of the files that it reads, under whatever name.
void protect_inputs(const Settings& settings, const Links& links);

/// The status of each row, if the job is to be resumed and the output is already its whole result.
std::optional<std::vector<FrameStatus>> finished_already(const OutputFile& output,
                                                         const JobOptions& options,
                                                         const ResultDescription& description);

/// Refuses to resume a partial file of another job.
void check_resumable(const OutputFile& output, const JobOptions& options,
                     const std::string& fingerprint);

}  // namespace ringfold
