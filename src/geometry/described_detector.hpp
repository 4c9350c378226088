// Puts a detector together from a PONI file's words and the files that they name.
#pragma once

#include <string>
#include <string_view>

#include "geometry/detector_config.hpp"
#include "geometry/poni.hpp"

namespace ringfold {

struct DetectorDescription {
  /// A model, or the path of a NeXus file.
  std::string_view name = "Detector";
  DetectorConfig config;
  /// The file and the line of each, for messages.
  std::string name_place;
  std::string config_place;
};

/// Adds to the warnings, the linked files and the linked content of `poni`.
Detector described_detector(const DetectorDescription& description, PoniFile& poni);

}  // namespace ringfold
