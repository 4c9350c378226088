#include "command_line.hpp"
#include "commands.hpp"
#include "outcome.hpp"

int main(int argc, char** argv) {
  using namespace ringfold::app;
  if (argc == 0) return ringfold::kWrongUsage;
  prepare_process();
  return run_guarded([&] { return run_command_line(argv[0], {argv + 1, argv + argc}); });
}
