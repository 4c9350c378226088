// A frame as a job sees it, for pictures.
#pragma once

#include <optional>
#include <string>

#include "job/settings.hpp"

namespace ringfold {

struct CountedFrame {
  Image image;
  /// This is as a result records it for the first geometry.
  std::optional<std::string> mask_checksum;
};

/// Returns the job's first row as float32, with NaN for each pixel that is masked or invalid.
/// Several geometries lie one below the other.
CountedFrame counted_pixels(const Settings& settings);

}  // namespace ringfold
