// An output's rows in the shape of the scan: a pattern for each point, and an image for each bin.
#pragma once

#include "result/reader.hpp"

namespace ringfold {

/// Adds `map` and `sinogram` to the output's entry. They are views of its `data`, except that a
/// view cannot run backwards: a reordered map has arrays of its own.
void write_scan_map(const hdf5::Node& entry, const OutputDescription& output,
                    const ScanRecord& scan);

struct LoadedMap {
  /// Each axis of the scan has the name of its motor, or "." if it has none.
  std::vector<std::string> axes;
  /// Each copied counter has a value for each point, or a motor one for each step of its axis.
  std::vector<LoadedArray> counters;
};

LoadedMap load_scan_map(const ResultReader& stored, const OutputDescription& output,
                        const ScanRecord& scan);

}  // namespace ringfold
