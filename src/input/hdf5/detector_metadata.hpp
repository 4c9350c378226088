// What NeXus files say about the detector behind a dataset.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input/hdf5/array.hpp"
#include "input/hdf5/dataset_stack.hpp"

namespace ringfold {

/// One energy threshold of a detector that stores several.
struct Channel {
  std::size_t axis;
  std::size_t index;
  /// Empty if the file gives none.
  std::string name;
};

/// Empty if the dataset has no channel axis. With several channels, one must be asked for.
std::optional<Channel> choose_channel(const Hdf5File& file, const std::string& path,
                                      const Array& array, std::optional<std::size_t> asked);

/// The file's `pixel_mask`, non-zero where it excludes a pixel, or nothing if it has none.
/// One that is there but cannot be read is an error.
std::vector<std::uint8_t> read_pixel_mask(const std::shared_ptr<const Hdf5File>& file,
                                          const std::string& path, const Array& array,
                                          const std::optional<Channel>& channel,
                                          std::vector<std::string>& warnings);

/// "/entry/instrument/detector" for a path within "/entry".
std::string detector_group(const std::string& path);

}  // namespace ringfold
