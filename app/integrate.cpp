// ringfold integrate
#include <malloc.h>

#include "commands.hpp"
#include "outcome.hpp"
#include "run/job.hpp"

namespace ringfold::app {
namespace {

/// glibc may give each message's pages back, and a stream's receiver would then wait for fresh
/// ones. This concerns the whole process, so it is not for the library to do.
void keep_freed_memory() {
  // Another thread may still see the old thresholds, which are as valid.
  // NOLINTBEGIN(concurrency-mt-unsafe)
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 256 << 20);
  ::mallopt(M_TOP_PAD, 64 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace

int run(const IntegrateCommand& command, const std::string& command_line) {
  ProgressDisplay display;
  const Settings settings = read_settings(command.options);
  if (settings.reads_streams()) keep_freed_memory();
  ScanList list(settings);
  Observer observer(observer_for(display, command_line, command.quiet));
  const Report report = run_job(list, observer);
  display.clear();
  return print_outcome(report, settings.options.dry_run, command.quiet);
}

}  // namespace ringfold::app
