// What the counters showed over a span of time, and what may be concluded from that.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace ringfold {

struct EnergyReading {
  bool of_gpu = false;
  /// Equal for two readings of one counter.
  std::string counter;
  /// 0 if the counter could not be read.
  double seconds = 0;
  double joules = 0;
  /// What the figure includes, or why there is none.
  std::string note;
};

struct EnergyUse {
  std::optional<double> joules;
  double seconds = 0;
  /// Only if the counters were watched for just the time that the frames took.
  std::optional<double> joules_per_frame;
  /// What the figures include, or "not measured: " and why.
  std::string note;
};

/// The sum over the processors, or over the GPUs, for work that took `seconds`. A counter that
/// several processes have read counts once. Empty if no reading is of that kind.
std::optional<EnergyUse> add_up_energy(std::span<const EnergyReading> readings, bool of_gpus,
                                       std::size_t frames, double seconds);

}  // namespace ringfold
