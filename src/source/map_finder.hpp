// Finds the grid of a scan from the positions of its motors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "input/counters/counter.hpp"

namespace ringfold {

struct FoundMap {
  /// The slow axis comes first, and both motors ascend.
  std::vector<std::size_t> shape;
  /// Each row has its place here, or -1.
  std::vector<std::int64_t> places;
  /// So many rows have no place because their line was aborted, and then scanned again.
  std::size_t repeated_rows = 0;
};

/// Looks for two counters that move as the motors of a grid do. A row in which one is NaN gets no
/// place.
std::optional<FoundMap> find_map(const std::vector<Counter>& counters);

}  // namespace ringfold
