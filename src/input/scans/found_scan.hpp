// A scan: the frames that make one result.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace ringfold {

struct FoundScan {
  /// The HDF5 file, or the first of a series of images.
  std::string file;
  /// As a user would name them. Several only for a series.
  std::vector<std::string> inputs;
  /// The file's name without its suffix, and for a series without its number.
  std::string stem;
  /// The group at the file's root. Empty if there is none.
  std::string entry{};
  std::string detector{};
  /// Whether the file has, or may get, other scans.
  bool shares_file = false;
  std::size_t frames = 0;
  /// Why it cannot be integrated, if that shows already.
  std::string error{};
};

}  // namespace ringfold
