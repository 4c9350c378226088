// Runs tasks one after the other on one crew, which does not pause between them.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <string_view>
#include <vector>

#include "run/crew.hpp"
#include "run/opened_task.hpp"

namespace ringfold {

/// How the warning begins that a task is being waited for.
inline constexpr std::string_view kRetryWarning = "trying again";

struct TaskList {
  /// A guess for each task, for the progress.
  std::vector<std::size_t> rows;
  /// Throws Error for a task that is known to fail.
  std::function<Task(std::size_t)> task;
  /// Whether the crew will be used again.
  bool more_follow = false;
  /// For so long after the start, a task with a due fingerprint that cannot be opened is tried
  /// again: this machine may be late in seeing files.
  double patience_seconds = 0;
  /// Those of all shards together, if the tasks are one shard's.
  std::size_t job_rows = 0;
};

struct TaskResults {
  /// With a scan for each task. One that was not opened has neither input nor output.
  JobReport report;
  /// Null for a task that did not fail.
  std::vector<std::exception_ptr> failures;
  /// For the report file. It is for the crew's owner to fill in.
  std::vector<EnergyReading> energy{};
};

/// One task's failure does not stop the others. That of the device or of the observer is thrown.
TaskResults run_tasks(Crew& crew, const TaskList& tasks, const JobObserver& observer);

}  // namespace ringfold
