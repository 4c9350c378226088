// The detectors that pyFAI knows by name.
#pragma once

#include <string>
#include <string_view>

#include "geometry/detector.hpp"

namespace ringfold {

/// By class name or alias. Refuses unknown models, and those whose pixels form no flat, regular
/// grid. `place` begins the message.
Detector named_detector(std::string_view name, const std::string& place);

}  // namespace ringfold
