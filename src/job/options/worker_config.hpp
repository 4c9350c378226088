// --config: pyFAI's worker configuration (.azimint.json), versions 1 to 5.
#pragma once

#include <string>
#include <vector>

#include "ringfold/options.hpp"

namespace ringfold {

struct WorkerConfig {
  JobOptions options;
  /// This holds the geometry if the file gives it and names no PONI file.
  std::string poni_text;
  std::vector<std::string> flats;
  std::vector<std::string> darks;
  /// An azimuthal axis without a range runs from 0 to 360 degrees, not from -180 to 180.
  bool cut_at_zero = false;
  std::vector<std::string> warnings;
};

/// Refuses what ringfold cannot do, unless one of `flags` takes its place.
/// Relative paths start at the file's own folder.
WorkerConfig read_worker_config(const std::string& path, const JobOptions& flags);

}  // namespace ringfold
