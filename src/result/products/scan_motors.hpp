// Finds the motors among a scan's counters, and holds its map against them.
#pragma once

#include <optional>
#include <vector>

#include "result/description.hpp"

namespace ringfold {

/// A counter that rises with every row is a clock. Where the lines are far apart in time, it can
/// pass for the slow motor, so it should be tried only after the others.
bool is_clock(const Counter& counter);

/// Returns a motor's positions for each axis of the map. An axis without a motor gets no values.
std::vector<Counter> find_motors(const ScanRecord& scan);

/// Returns another map of the same rows, without counters, if more of the counters move along that
/// as motors do. Unless it `may_reshape`, that map differs only in whether it is a zigzag.
std::optional<ScanRecord> map_of_motors(const ScanRecord& scan, bool may_reshape);

}  // namespace ringfold
