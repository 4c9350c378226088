// ringfold integrate
#include "commands.hpp"
#include "outcome.hpp"
#include "run/job.hpp"

namespace ringfold::app {

int run(const IntegrateCommand& command, const std::string& command_line) {
  ProgressDisplay display;
  const Settings settings = read_settings(command.options);
  ScanList list(settings);
  Observer observer(observer_for(display, command_line, command.quiet));
  const Report report = run_job(list, observer);
  display.clear();
  return print_outcome(report, settings.options.dry_run, command.quiet);
}

}  // namespace ringfold::app
