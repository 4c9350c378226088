// What a caller without a watchdog has a child process read first. See hdf5/rehearsal.hpp.
#pragma once

#include <string>
#include <vector>

#include "job/attachments.hpp"
#include "ringfold/options.hpp"

namespace ringfold {

/// Reads all that the job will ask of the HDF5 library.
void rehearse_job(const JobOptions& options, const Attachments& attachments = {});

/// Costs nothing unless one of the inputs is an HDF5 file.
void rehearse_inputs(const std::vector<std::string>& inputs,
                     std::optional<std::size_t> channel = {});

}  // namespace ringfold
