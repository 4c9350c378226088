// An output's rows in the shape of the scan: a pattern for each point, and an image for each bin.
#pragma once

#include "result/result_description.hpp"

namespace ringfold {

/// Adds `map` and `sinogram` to the output's entry. They are views of its `data`, except that a
/// view cannot run backwards: the map of a zigzag scan has arrays of its own.
void write_scan_map(const hdf5::Node& entry, const OutputDescription& output, const Scan& scan);

/// Writes a counter's values under its name, with its units.
void write_counter(const hdf5::Node& group, const Counter& counter);

}  // namespace ringfold
