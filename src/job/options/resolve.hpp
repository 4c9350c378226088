// Merges flags, job file, worker configuration and defaults, and refuses what makes no sense.
#pragma once

#include <string>
#include <vector>

#include "ringfold/options.hpp"

namespace ringfold {

struct OutputOptions {
  /// Empty for the one output of a job that names none.
  std::string name;
  /// The job's options, with this output's own on top.
  JobOptions options;
  /// Whether its unit was asked for, and is not just the default.
  bool names_unit = false;
};

struct ResolvedOptions {
  /// What holds for the whole job. Each of its `geometries` is complete.
  JobOptions options;
  /// At least one, in the order of the job file.
  std::vector<OutputOptions> outputs;
  /// The geometry, where a configuration holds it and no PONI file is named.
  std::string poni_text;
  /// Several are averaged.
  std::vector<std::string> flats;
  std::vector<std::string> darks;
  /// The job file's content.
  std::string job_text;
  std::vector<std::string> warnings;
};

/// A flag wins over the job file, that over the configuration, and that over the default.
/// Reads no other file. `spare_output` serves if none of them names an output.
ResolvedOptions resolve_options(JobOptions flags, const std::string& spare_output = "");

}  // namespace ringfold
