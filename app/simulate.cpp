// ringfold simulate
#include <fmt/format.h>

#include "commands.hpp"
#include "shell.hpp"

namespace ringfold::app {

int run(const Simulation& command) {
  const SimulatedFiles files = simulate(command);
  std::string others;
  for (const std::string& path : files.others) others += ", " + path;
  fmt::print("Wrote {}{} and {}. To integrate them:\n  {} {} -o result.h5\n", files.stack, others,
             files.poni,
             shell_command(
                 {"ringfold", "integrate", files.stack, "--poni", files.poni, "--unit", "q_nm^-1"}),
             files.job);
  return kSuccess;
}

}  // namespace ringfold::app
