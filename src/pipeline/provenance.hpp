// What a result records about the job that made it.
#pragma once

#include <optional>
#include <string>

#include "output/result_description.hpp"
#include "pipeline/row_source.hpp"
#include "pipeline/settings.hpp"

namespace ringfold {

struct JobFacts {
  const Settings& settings;
  const RowSource& source;
  /// With a pattern for each of the settings' outputs.
  const Reduction& reduction;
  const Device& device;
  const std::string& command;
};

ResultDescription describe_result(const JobFacts& job);

/// What differs between two fingerprints, in words, or nothing if they are the same job.
/// The device counts only if rows are still to be added.
std::optional<std::string> difference(const std::string& earlier, const std::string& now,
                                      bool compare_device);

}  // namespace ringfold
