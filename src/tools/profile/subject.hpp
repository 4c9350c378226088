// The job that is profiled: the user's, with what it lacks made up and said.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "job/settings.hpp"

namespace ringfold::profile {

struct Subject {
  /// These settings are for a single scan.
  Settings settings;
  bool simulated = false;
  std::vector<std::string> notes;
};

/// Without an input, it writes a stack of `simulated_frames` in `scratch`.
Subject choose_subject(JobOptions options, const std::filesystem::path& scratch,
                       std::size_t simulated_frames);

}  // namespace ringfold::profile
