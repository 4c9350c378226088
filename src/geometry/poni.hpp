// pyFAI's calibration files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "geometry/geometry.hpp"

namespace ringfold {

struct PoniFile {
  std::string path;
  std::string text;
  Geometry geometry;
  std::vector<std::string> warnings;
};

PoniFile read_poni(const std::string& path);

/// `path` only names the text in messages.
PoniFile parse_poni(std::string_view content, const std::string& path);

}  // namespace ringfold
