// What the counters showed over a span of time, and what may be concluded from that.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace ringfold {

struct EnergyReading {
  bool of_gpu = false;
  /// This is equal for two readings of one counter.
  std::string counter;
  /// This is 0 if the counter could not be read.
  double seconds = 0;
  double joules = 0;
  /// Says what the figure includes, or why there is none.
  std::string note;
};

struct EnergyUse {
  std::optional<double> joules;
  double seconds = 0;
  /// This is set only if the counters were watched for just the time that the frames took.
  std::optional<double> joules_per_frame;
  /// Says what the figures include, or "not measured: " and why.
  std::string note;
};

/// Adds up the processors, or the GPUs, for work that took `seconds`. A counter that several
/// processes have read counts once. Returns nothing if no reading is of that kind.
std::optional<EnergyUse> add_up_energy(std::span<const EnergyReading> readings, bool of_gpus,
                                       std::size_t frames, double seconds);

}  // namespace ringfold
