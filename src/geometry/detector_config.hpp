// pyFAI's description of a detector: a name and a JSON object. `place` begins each message.
#pragma once

#include <string>
#include <string_view>

#include "geometry/detector.hpp"

namespace ringfold {

Detector named_detector(std::string_view name, const std::string& place);

void apply_detector_config(std::string_view json_text, const std::string& place,
                           Detector& detector);

}  // namespace ringfold
