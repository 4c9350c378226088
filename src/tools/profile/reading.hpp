// The ways of getting a frame's stored bytes into a buffer.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "platform/machine/placement.hpp"
#include "tools/profile/rate.hpp"
#include "tools/profile/sample.hpp"

namespace ringfold::profile {

/// Jobs read by offset.
enum class Way : std::uint8_t { offset, library, mapping };

inline constexpr std::array<std::string_view, 3> kWayNames{"by offset", "H5Dread_chunk",
                                                           "memory map"};

enum class Passes : std::uint8_t { one, many };

struct ReadingRun {
  Rate rate;
  /// So many locations were read, from the first on.
  std::size_t reached = 0;
};

/// Reads for up to `seconds`, with a thread in each seat. HDF5 reads on this thread, whatever the
/// seats.
ReadingRun measure_reading(const Sample& sample, Way way, const std::vector<Seat>& seats,
                           Passes passes, double seconds);

}  // namespace ringfold::profile
