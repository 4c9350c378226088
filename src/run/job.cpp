#include "run/job.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "export/export.hpp"
#include "hdf5/turns.hpp"
#include "platform/interruption.hpp"
#include "run/dealer.hpp"
#include "run/follow.hpp"
#include "run/receive.hpp"
#include "run/report_json.hpp"
#include "source/rehearsals.hpp"

namespace ringfold {
namespace {

/// The result stays if exporting fails, so that no work is lost.
void export_text(const Settings& settings, const std::string& path, Observer& observer,
                 Report& report) {
  ExportOptions options;
  options.result = settings.output;
  options.output = path;
  options.overwrite = settings.options.overwrite;
  for (const OutputSettings& output : settings.outputs) {
    if (output.names_unit) options.asked_outputs.insert(output.name);
  }
  ExportReport exported;
  try {
    const InterruptionScope scope(observer.caller().should_stop);
    exported = export_result(open_result(options.result), options);
  } catch (const Interrupted&) {
    report.interrupted = true;
    return;
  } catch (const Error& error) {
    fail("{}; the patterns are kept in {}", error.what(), settings.output);
  }
  observer.warn_of_all(exported.warnings);
  if (settings.attachments.keeps_working_result) return;
  report.output = exported.place;
  std::error_code ignored;
  std::filesystem::remove(settings.output, ignored);
}

}  // namespace

Report conclude(const ScanList& list, Report report, Observer& observer) {
  const Settings& settings = list.settings();
  report.output = list.main_output();
  count_scans(report);
  if (settings.options.dry_run) return report;
  list.write_master_for(report.scans);
  if (!list.to_folder() && !report.scans.empty()) {
    const ScanReport only = std::exchange(report.scans, {}).front();
    if (only.state == ScanState::failed && report.failure) std::rethrow_exception(report.failure);
    if (only.state == ScanState::failed) throw Error(only.error);
    report.faults = only.faults;
  }
  if (settings.text_output && !report.interrupted)
    export_text(settings, *settings.text_output, observer, report);
  if (const auto& path = settings.options.report) write_report(*path, report_as_json(report));
  return report;
}

Report run_job(ScanList& list, Observer& observer) {
  const Settings& settings = list.settings();
  if (settings.reads_streams()) {
    Reception reception = receive(list, observer);
    Report report = conclude(list, std::move(reception.report), observer);
    if (!reception.saving_failure.empty()) throw Error(reception.saving_failure);
    return report;
  }
  if (settings.options.follow) return conclude(list, follow(list, observer), observer);
  Dealer dealer(list, observer);
  std::optional<Runtime> runtime;
  if (!settings.options.dry_run) runtime.emplace(settings, Runtime::Lifetime::one_hand);
  try {
    const InterruptionScope scope(observer.caller().should_stop);
    dealer.look();
  } catch (const Interrupted&) {
    // The report's path has not been checked against the inputs yet, so nothing is written.
    Report report;
    report.output = list.main_output();
    report.interrupted = true;
    return report;
  }
  if (!runtime) dealer.survey(0);
  // This process's threads are the only carrier, so they get all the scans in one hand.
  if (runtime && dealer.has_work()) {
    runtime->expect_rows(list.all_rows());
    const Hand hand = dealer.deal_round({""}).front();
    const Report done = integrate_pieces(*runtime, settings, hand, 0, observer);
    if (done.interrupted) dealer.stop();
    dealer.settle(hand, done, {});
  }
  Report report = dealer.report();
  if (runtime) report.energy = runtime->end_energy();
  return conclude(list, std::move(report), observer);
}

JobReport integrate(const JobOptions& options, const JobObserver& observer) {
  const hdf5::Turn turn;
  try {
    const InterruptionScope scope(observer.should_stop);
    rehearse_job(options);
  } catch (const Interrupted&) {
    JobReport report;
    report.interrupted = true;
    return report;
  }
  const Settings settings = read_settings(options);
  ScanList list(settings);
  Observer own(observer);
  return run_job(list, own);
}

}  // namespace ringfold
