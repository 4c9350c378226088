// How ringfold and ringfold-mpi begin and end.
#pragma once

#include <functional>
#include <string>

#include "progress_display.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold::app {

/// Before HDF5 is first used.
void prepare_process(const std::string& own_name);

/// Turns what `work` throws into a message and an exit code. `prefix` follows the program's name.
int run_guarded(const std::function<int()>& work, const std::string& prefix = "");

/// Prints warnings and progress, and stops at a signal. `display` outlives it.
JobObserver observer_for(ProgressDisplay& display, const std::string& command_line, bool quiet);

/// Prints how the job went, and returns the exit code.
int print_outcome(const JobReport& report, bool dry_run, bool quiet);

}  // namespace ringfold::app
