// Writes the stacks and the PONI file of a workload or of an experiment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/simulate/stream_server.hpp"
#include "tools/simulate/workloads.hpp"

namespace ringfold {

struct Simulation {
  std::string workload;
  std::string folder;
  /// A workload needs this, and an experiment has its own.
  std::optional<std::size_t> frames;
  /// Later frames repeat these, each in a chunk of its own. Drawing a frame takes far longer than
  /// integrating it.
  std::optional<std::size_t> distinct_frames;
  /// The workload `real` repeats this input.
  std::optional<std::string> recording;
  std::uint64_t seed = 0;
  bool overwrite = false;
  Serving serving{};
};

struct SimulatedFiles {
  std::string stack;
  std::string poni;
  /// These are the backgrounds and the log of an experiment.
  std::vector<std::string> others;
  /// The stack is meant to be integrated with these options.
  std::string job;
};

std::string list_simulations();

SimulatedFiles simulate(const Simulation& simulation);

}  // namespace ringfold
