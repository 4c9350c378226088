// Which values are measurements, as far as that depends on the input and not on the job.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace ringfold {

enum class Negatives : std::uint8_t {
  /// Nothing has shown what they are. They count, and the engine reports that it met some.
  watched,
  signal,
  markers,
};

struct ValueLimits {
  /// Both belong to the valid values.
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
  Negatives negatives = Negatives::watched;

  void narrow(const ValueLimits& other) {
    lowest = std::max(lowest, other.lowest);
    highest = std::min(highest, other.highest);
  }
  bool operator==(const ValueLimits&) const = default;
};

}  // namespace ringfold
