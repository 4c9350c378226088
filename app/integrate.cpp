// ringfold integrate
#include "commands.hpp"
#include "outcome.hpp"
#include "run/job.hpp"

namespace ringfold::app {

int run(const IntegrateCommand& command, const std::string& command_line) {
  ProgressDisplay display;
  const Settings settings = read_settings(command.options);
  ScanList list(settings);
  const JobReport report = run_job(list, observer_for(display, command_line, command.quiet));
  display.clear();
  return print_outcome(report, settings.options.dry_run, command.quiet);
}

}  // namespace ringfold::app
