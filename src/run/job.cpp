#include "run/job.hpp"

#include <filesystem>
#include <utility>

#include "export/export.hpp"
#include "platform/interruption.hpp"
#include "platform/stopwatch.hpp"
#include "run/follow.hpp"
#include "run/job_report.hpp"
#include "run/report_file.hpp"

namespace ringfold {
namespace {

JobReport list_work(const ScanList& list, const std::vector<ListedScan>& scans) {
  JobReport report;
  CalibrationCache calibrations;
  for (const ListedScan& scan : scans) {
    ScanReport& own = report.scans.emplace_back();
    try {
      own = OpenedTask(list.task_for(scan), calibrations).survey();
    } catch (const Error& error) {
      if (!list.to_folder()) throw;
      mark_failed(own, error);
    }
  }
  list.label(scans, report);
  return report;
}

/// The result stays if that fails, so that no work is lost.
void export_text(const Settings& settings, const std::string& path, const JobObserver& observer,
                 JobReport& report) {
  ExportOptions options;
  options.result = settings.output;
  options.output = path;
  options.overwrite = settings.options.overwrite;
  for (const OutputSettings& output : settings.outputs) {
    if (output.names_unit) options.asked_outputs.insert(output.name);
  }
  ExportReport exported;
  try {
    exported = export_patterns(options, observer.should_stop);
  } catch (const Error& error) {
    fail("{}; the patterns are kept in {}", error.what(), settings.output);
  }
  for (const std::string& warning : exported.warnings) {
    if (observer.on_warning) observer.on_warning(warning);
  }
  report.interrupted = exported.interrupted;
  if (exported.interrupted || settings.attachments.keeps_working_result) return;
  report.output = exported.place;
  std::error_code ignored;
  std::filesystem::remove(settings.output, ignored);
}

}  // namespace

JobReport conclude(const ScanList& list, TaskResults results, const JobObserver& observer) {
  JobReport& report = results.report;
  list.write_master_for(report.scans);
  if (!list.to_folder()) {
    if (!results.failures.empty() && results.failures.front())
      std::rethrow_exception(results.failures.front());
    for (const ScanReport& scan : std::exchange(report.scans, {})) {
      if (scan.state == ScanState::failed) throw Error(scan.error);
      report.faults = scan.faults;
    }
  }
  if (const auto& path = list.settings().text_output; path && !report.interrupted)
    export_text(list.settings(), *path, observer, report);
  if (const auto& path = list.settings().options.report)
    write_text_file(*path, report_as_json(report, results.energy));
  return std::move(report);
}

JobReport run_job(ScanList& list, const JobObserver& observer) {
  const Stopwatch watch;
  const Settings& settings = list.settings();
  if (settings.options.follow) return conclude(list, follow(list, observer), observer);
  std::optional<Crew> crew;
  if (!settings.options.dry_run) crew.emplace(settings, Crew::Workload::sized);
  if (crew && settings.options.report) crew->watch_energy();
  std::vector<ListedScan> scans;
  try {
    const InterruptionScope scope(observer.should_stop);
    scans = list.look();
  } catch (const Interrupted&) {
    JobReport report;
    report.output = list.main_output();
    report.interrupted = true;
    return report;
  }
  for (const std::string& warning : list.found().warnings) {
    if (observer.on_warning) observer.on_warning(warning);
  }
  list.check_outputs(scans);
  if (!crew) return list_work(list, scans);

  TaskList tasks{{}, [&](std::size_t number) { return list.task_for(scans[number]); }};
  for (const ListedScan& scan : scans) tasks.rows.push_back(scan.rows);
  tasks.job_rows = list.all_rows();
  const double search_seconds = watch.seconds();
  TaskResults results = run_tasks(*crew, tasks, observer);
  results.energy = crew->end_energy();
  results.report.setup_seconds += search_seconds;
  list.label(scans, results.report);
  return conclude(list, std::move(results), observer);
}

JobReport integrate(const JobOptions& options, const JobObserver& observer) {
  const Settings settings = read_settings(options);
  ScanList list(settings);
  return run_job(list, observer);
}

}  // namespace ringfold
