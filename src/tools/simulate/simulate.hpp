// Writes a workload's stack and its PONI file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "tools/simulate/workloads.hpp"

namespace ringfold {

struct Simulation {
  std::string workload;
  std::string folder;
  std::size_t frames = 0;
  /// Later frames repeat these, each in a chunk of its own. Drawing a frame takes far longer than
  /// integrating it.
  std::optional<std::size_t> distinct_frames;
  /// The workload `real` repeats this input.
  std::optional<std::string> recording;
  std::uint64_t seed = 0;
  bool overwrite = false;
};

struct SimulatedFiles {
  std::string stack;
  std::string poni;
  const Workload* workload;
};

SimulatedFiles simulate(const Simulation& simulation);

}  // namespace ringfold
