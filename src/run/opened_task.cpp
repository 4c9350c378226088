#include "run/opened_task.hpp"

#include <fmt/ranges.h>

#include <filesystem>
#include <utility>

#include "platform/interruption.hpp"
#include "result/result_layout.hpp"
#include "run/fingerprint.hpp"
#include "run/job_output.hpp"
#include "run/outdated.hpp"
#include "run/report_file.hpp"

namespace ringfold {
namespace {

/// Saves planning, and laying out a large file, for a job whose sources are all absent.
void check_some_frame_is_there(RowSource& source) {
  for (std::size_t row = 0; row < source.rows(); ++row) {
    check_interruption();
    if (source.seems_present(row)) return;
  }
  const Frame first = source.row(0);
  if (const Fault* fault = first.fault()) fail_unreadable({first.place() + ": " + fault->reason});
}

}  // namespace

OpenedTask::OpenedTask(Task given, CalibrationCache& calibrations)
    : task(std::move(given)),
      source(task.settings, calibrations),
      fingerprint(make_fingerprint(task.settings, source, task.due_device)) {
  const Settings& settings = task.settings;
  const JobOptions& options = settings.options;
  if (!task.due_fingerprint.empty()) {
    if (const auto changed =
            difference(task.due_fingerprint, whole_fingerprint(fingerprint), false))
      fail("{}: is not seen here as it was when the job began: {}", task.name, *changed);
  }
  protect_inputs(settings, {settings.output}, source.findings().links);
  if (!task.makes_folders || identify(std::filesystem::absolute(settings.output).parent_path()))
    output.emplace(settings.output);

  if (output && !options.overwrite && !options.resume) output->check_absent();
  if (options.report) check_report_path(*options.report);
  // Other shards may have frames, and merging needs this one's part.
  if (!settings.shard) check_some_frame_is_there(source);
  if (!output || !options.resume) return;
  const auto is_outdated = [&](const std::string& path) {
    const auto why = why_outdated(path, fingerprint, source);
    if (why) notes.push_back(*why);
    return why.has_value();
  };
  if (output->partial_exists() && is_outdated(output->partial_path())) task.may_restart = true;
  if (!output->finished_exists()) return;
  // A part has yet to be merged with the others, so it must not keep the meanings of its release.
  if (settings.shard && is_outdated(output->path())) {
    task.settings.options.overwrite = true;
  } else {
    try {
      finished_status =
          finished_already(*output, options, fingerprint, !task.due_device.empty(), notes);
      if (output->partial_exists() && is_outdated(output->path()))
        task.settings.options.overwrite = true;
    } catch (const Error&) {
      if (!is_outdated(output->path())) throw;
      task.settings.options.overwrite = true;
    }
  }
}

ScanReport OpenedTask::survey() const {
  ScanReport report;
  report.input = task.name;
  report.output = task.settings.output;
  report.frames = source.rows();
  if (finished_status) {
    report.state = ScanState::done_earlier;
    count_rows(*finished_status, report);
  } else if (output &&
             can_resume(*output, task.settings.options, fingerprint, false, task.may_restart)) {
    report.state = ScanState::unfinished;
    count_rows(read_stored_status(output->partial_path()), report);
    report.missing = report.damaged = 0;
  }
  return report;
}

void fail_unreadable(const std::vector<std::string>& faults) {
  fail("no frame could be read: {}", fmt::join(faults, "\n  "));
}

void make_folders_for(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) fail("{}: cannot make its folder: {}", path, failure.message());
}

}  // namespace ringfold
