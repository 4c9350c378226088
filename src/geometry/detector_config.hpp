// The JSON object with which pyFAI adjusts a named detector.
#pragma once

#include <string>
#include <string_view>

#include "geometry/detector.hpp"

namespace ringfold {

/// `place` begins each message.
void apply_detector_config(std::string_view json_text, const std::string& place,
                           Detector& detector);

}  // namespace ringfold
