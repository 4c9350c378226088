// ringfold simulate
#include <fmt/format.h>

#include "commands.hpp"
#include "shell.hpp"

namespace ringfold::app {

int run(const Simulation& command) {
  const SimulatedFiles files = simulate(command);
  fmt::print("Wrote {} and {}. To integrate them:\n  {} {} -o result.h5\n", files.stack, files.poni,
             shell_command(
                 {"ringfold", "integrate", files.stack, "--poni", files.poni, "--unit", "q_nm^-1"}),
             files.workload->job);
  return kSuccess;
}

}  // namespace ringfold::app
