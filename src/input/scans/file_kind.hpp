// What a file in a folder of raw data is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "input/suffixes.hpp"

namespace ringfold {

enum class FileKind : std::uint8_t {
  hdf5,
  image,
  /// It is an image if fabio is there to read it.
  fabio_image,
  /// It looks like a detector's image, in a format that ringfold does not read.
  foreign_image,
  /// A mask, a log, a script or unfinished work.
  other,
  /// It is empty or cannot be opened, so a later look may tell more.
  unknown,
};

/// Returns nothing unless the suffix is a usual one.
std::optional<FileKind> kind_by_name(const std::string& path);

/// Opens the file.
FileKind kind_by_content(const std::string& path);

}  // namespace ringfold
