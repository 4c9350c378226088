// Finds the motors among a scan's counters, and holds its map against them.
#pragma once

#include <optional>
#include <vector>

#include "result/description.hpp"

namespace ringfold {

/// For each axis of the map, its motor's positions. One without values stands for none.
std::vector<Counter> find_motors(const ScanRecord& scan);

/// Another map of the same rows, if more of the counters move along that as motors do. It has no
/// counters. Unless it `may_reshape`, it differs only in whether it is a zigzag.
std::optional<ScanRecord> map_of_motors(const ScanRecord& scan, bool may_reshape);

}  // namespace ringfold
