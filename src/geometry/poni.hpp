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
  /// The spline or NeXus detector files that it names.
  std::vector<std::string> linked_files;
  /// Bytes that change whenever the meaning of those files does.
  std::string linked_content;
};

PoniFile read_poni(const std::string& path);

/// `path` names the text in messages, and the files that the text names are sought in its folder.
/// Text that `is_converted` from another form has no line numbers that a user could look up.
PoniFile parse_poni(std::string_view content, const std::string& path, bool is_converted = false);

/// Refuses a number that no instrument has, as when it was typed in millimetres, ångströms or
/// degrees.
void check_units(const PoniFile& poni);

}  // namespace ringfold
