#include "outcome.hpp"

#include <fmt/format.h>
#include <hdf5.h>
#include <sys/resource.h>

#include <csignal>
#include <exception>
#include <new>

#include "commands.hpp"
#include "companions.hpp"
#include "input/images/fabio.hpp"
#include "interruption.hpp"
#include "run/summary.hpp"

namespace ringfold::app {
namespace {

/// More descriptors let stacks of many small files go in full batches.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void prepare_process(const std::string& own_name) {
  // HDF5's clean-up at exit crashes on a file that a full disk kept it from closing.
  H5dont_atexit();
  raise_descriptor_limit();
  if (const auto reader = find_program(own_name, kFabioReader)) set_fabio_reader({*reader});
}

int run_guarded(const std::function<int()>& work, const std::string& prefix) {
  try {
    return work();
  } catch (const UsageError& error) {
    print_line("ringfold: " + prefix + error.what() + " (see --help)");
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    print_line("ringfold: " + prefix + "out of memory (fewer --threads or bins need less)");
  } catch (const std::exception& error) {
    print_line("ringfold: " + prefix + error.what());
  }
  return kFailure;
}

JobObserver observer_for(ProgressDisplay& display, const std::string& command_line, bool quiet) {
  catch_interruptions();
  JobObserver observer;
  observer.command = command_line;
  observer.should_stop = [] { return caught_signal() != 0; };
  observer.on_warning = [&](const std::string& warning) {
    display.clear();
    print_line("ringfold: warning: " + warning);
  };
  if (!quiet) observer.on_progress = [&](const Progress& progress) { display.update(progress); };
  return observer;
}

int print_outcome(const JobReport& report, bool dry_run, bool quiet) {
  const Outcome outcome = outcome_of(report, dry_run, quiet);
  fmt::print("{}", outcome.listing);
  for (const std::string& message : outcome.messages) print_line(message);
  if (!report.interrupted) return outcome.exit_code;
  // Under MPI, it may be another rank that caught the signal.
  return kInterrupted + (caught_signal() != 0 ? caught_signal() : SIGTERM);
}

}  // namespace ringfold::app
