// The HDF5 files in which pyFAI describes a detector.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "geometry/detector.hpp"

namespace ringfold {

/// The detector of the file's newest entry. `binning` replaces the file's own.
Detector read_nexus_detector(const std::string& path, std::optional<Shape> binning);

/// Bytes that differ for detectors read from files of different meaning.
std::string fingerprint(const Detector& detector);

}  // namespace ringfold
