// Lets the profiler see where frames' stored bytes lie, whatever links and mappings lead there.
#pragma once

#include <memory>
#include <vector>

#include "hdf5/reading.hpp"
#include "input/frame.hpp"

namespace ringfold {

struct Location {
  StoredBytes stored;
  /// Null unless the bytes are a chunk, whose first element is then at `origin`.
  std::shared_ptr<const hdf5::Handle> dataset{};
  hdf5::Extent origin{};
};

/// While it lives, it collects what this thread locates.
class LocationLog {
 public:
  LocationLog();
  LocationLog(const LocationLog&) = delete;
  LocationLog& operator=(const LocationLog&) = delete;
  ~LocationLog();

  /// Does nothing without a log.
  static void note(const StoredBytes& stored, hid_t dataset = H5I_INVALID_HID,
                   const hdf5::Extent& origin = {});

  /// Those since the last call.
  std::vector<Location> take();

 private:
  LocationLog* outer_;
  std::vector<Location> locations_;
};

}  // namespace ringfold
