// How a dataset encodes its pixels, and who can decode that.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "hdf5/handle.hpp"
#include "input/hdf5/pieces.hpp"

namespace ringfold {

struct StorageFormat {
  std::shared_ptr<const Encoding> encoding;
  /// Whether only H5Dread can turn the bytes into pixels.
  bool needs_library = false;
  /// Why not even H5Dread can.
  std::optional<std::string> obstacle;
};

/// Throws if the elements are not numbers. `name` begins the message.
StorageFormat read_storage_format(hid_t dataset, hid_t creation, const std::string& name);

bool holds_numbers(hid_t dataset);

}  // namespace ringfold
