// Merges flags, job file, worker configuration and defaults, and refuses what makes no sense.
#pragma once

#include <string>
#include <vector>

#include "ringfold/options.hpp"

namespace ringfold {

struct OutputOptions {
  /// The name is empty for the one output of a job that names none.
  std::string name;
  /// These are the job's options, with this output's own on top.
  JobOptions options;
  /// The user chose the unit.
  bool names_unit = false;
};

struct ResolvedOptions {
  /// These options hold for the whole job. Each of their `geometries` is complete.
  JobOptions options;
  /// There is at least one, and they are in the order of the job file.
  std::vector<OutputOptions> outputs;
  /// This holds the geometry if a configuration gives it and no PONI file is named.
  std::string poni_text;
  /// Several flats or darks are averaged.
  std::vector<std::string> flats;
  std::vector<std::string> darks;
  /// This is the job file's content.
  std::string job_text;
  std::vector<std::string> warnings;
};

/// A flag wins over the job file, the job file over the configuration, and that over the default.
/// No other file is read. `spare_output` serves if none of them names an output.
ResolvedOptions resolve_options(JobOptions flags, const std::string& spare_output = "");

}  // namespace ringfold
