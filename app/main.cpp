#include "command_line.hpp"
#include "commands.hpp"
#include "outcome.hpp"
#include "restart.hpp"

int main(int argc, char** argv) {
  using namespace ringfold::app;
  if (argc == 0) return ringfold::kWrongUsage;
  prepare_process(argv[0]);
  return run_guarded([&] {
    restart_on_hdf5_faults(argv);
    return run_command_line(argv[0], {argv + 1, argv + argc});
  });
}
