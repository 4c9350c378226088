// The JSON object with which pyFAI adjusts a named detector.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "geometry/detector.hpp"

namespace ringfold {

/// What is empty leaves the detector as it is.
struct DetectorConfig {
  std::optional<double> pixel1_m;
  std::optional<double> pixel2_m;
  std::optional<Shape> full_shape;
  std::optional<Shape> binning;
  std::optional<Orientation> orientation;
  std::optional<Shape> module;
  std::optional<Sensor> sensor;
  std::string spline_file;
  std::string nexus_file;
};

/// `place` begins each message.
DetectorConfig parse_detector_config(std::string_view json_text, const std::string& place);

}  // namespace ringfold
