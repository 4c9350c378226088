#include "run/campaign.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <map>
#include <thread>
#include <utility>

#include "input/input_names.hpp"
#include "platform/file_error.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"
#include "result/result_layout.hpp"
#include "run/fingerprint.hpp"
#include "run/job.hpp"
#include "run/job_report.hpp"
#include "run/outdated.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

/// The workers of a job that was killed take a moment to notice, and hold their locks until then.
constexpr double kLockPatienceSeconds = 30;

bool is_locked(const Error& error) {
  const auto* file_error = dynamic_cast<const FileError*>(&error);
  return file_error != nullptr && file_error->code() == EBUSY;
}

void pause_briefly() {
  check_interruption();
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
}

std::string parts_folder(const std::string& output) { return output + ".parts"; }

std::string part_path(const std::string& output, Shard shard) {
  return fmt::format("{}/{}-of-{}.h5", parts_folder(output), shard.index, shard.count);
}

/// The parts, finished or not, and the count that each one's name gives. Listing the folder also
/// makes a network file system look at it again.
std::map<std::string, std::size_t> list_parts(const std::string& output) {
  std::map<std::string, std::size_t> parts;
  std::error_code failure;
  for (fs::directory_iterator file(parts_folder(output), failure);
       !failure && file != fs::directory_iterator(); file.increment(failure)) {
    const std::string name = file->path().filename();
    const auto words = split(std::string_view(name).substr(0, name.find('.')), '-');
    const auto index = parse_number<std::size_t>(words.front());
    const auto count = parse_number<std::size_t>(words.back());
    if (index && count &&
        std::ranges::count(OutputFile::names(part_path(output, {*index, *count})),
                           file->path().string()) > 0)
      parts[file->path()] = *count;
  }
  return parts;
}

bool is_young(const ListedScan& scan, const Settings& settings, double patience_seconds) {
  const auto& inputs = scan.inputs.empty() ? settings.modules.front().files.inputs : scan.inputs;
  return std::ranges::any_of(inputs, [&](const std::string& input) {
    const auto stamp = stamp_of(parse_input_name(input).path);
    return stamp && stamp->age_seconds() < patience_seconds;
  });
}

bool lacks_sources(const Settings& settings, CalibrationCache& calibrations) {
  return !RowSource(settings, calibrations).findings().links.missing.empty();
}

}  // namespace

Campaign::Campaign(Settings settings) : settings_(std::move(settings)), list_(settings_) {
  const JobOptions& options = settings_.options;
  if (options.follow) fail<UsageError>("--follow needs a single process");
  if (options.shard)
    fail<UsageError>("--shard is for job arrays, and this job shares its work out by itself");
  scans_ = list_.look();
  warnings_ = list_.found().warnings;
  fingerprints_.resize(scans_.size());
  list_.check_outputs(scans_);
  for (const ListedScan& scan : scans_) {
    if (!options.resume && !options.overwrite && !list_parts(scan.output).empty())
      throw FileError(
          EEXIST,
          parts_folder(scan.output) +
              ": holds unfinished work; --resume goes on with it, --overwrite starts again");
  }
}

void Campaign::remove_outdated_parts(OpenedTask& opened) {
  const std::string& output = opened.task.settings.output;
  for (const auto& part : list_parts(output)) {
    if (const auto why = why_outdated(part.first, opened.fingerprint, opened.source, true)) {
      warnings_.push_back(*why);
      remove_parts(output);
      return;
    }
  }
}

ScanReport Campaign::survey(std::size_t number, double patience_seconds) {
  ListedScan& scan = scans_.at(number);
  for (;; pause_briefly()) {
    const bool may_wait =
        age_.seconds() < patience_seconds && is_young(scan, settings_, patience_seconds);
    try {
      if (may_wait && lacks_sources(list_.task_for(scan).settings, calibrations_)) continue;
      OpenedTask opened(list_.task_for(scan), calibrations_);
      fingerprints_[number] = opened.fingerprint;
      scan.rows = opened.source.rows();
      if (opened.finished_status && !settings_.options.dry_run) remove_parts(scan.output);
      if (settings_.options.resume && !settings_.options.dry_run) remove_outdated_parts(opened);
      std::ranges::copy(opened.notes, std::back_inserter(warnings_));
      return opened.survey();
    } catch (const Error& error) {
      if (is_locked(error)) {
        if (!since_locked_) since_locked_.emplace();
        if (since_locked_->seconds() < std::min(patience_seconds, kLockPatienceSeconds)) continue;
      }
      if (!list_.to_folder()) throw;
      ScanReport report;
      report.input = scan.name;
      report.output = scan.output;
      mark_failed(report, error);
      return report;
    }
  }
}

std::vector<WorkPiece> Campaign::cut(std::size_t number, std::size_t count, bool exact) {
  const ListedScan& scan = scans_.at(number);
  const JobOptions& options = settings_.options;
  if (!exact) count = std::clamp<std::size_t>(count, 1, scan.rows);
  bool has_parts = false;
  for (const auto& [path, earlier_count] : list_parts(scan.output)) {
    if (!options.resume || exact || path.ends_with(".new")) continue;
    if (const auto changed =
            difference(whole_fingerprint(read_fingerprint(path)), fingerprints_[number], false)) {
      if (!options.overwrite)
        fail("{}: cannot be resumed: {}; --overwrite starts again", path, *changed);
    } else {
      has_parts = true;
      count = earlier_count;
    }
    break;
  }
  if (!has_parts) remove_parts(scan.output);

  const WorkPiece whole{scan.name,    scan.inputs, scan.output, fingerprints_[number],
                        std::nullopt, scan.rows};
  // Pieces always resume, so one that is to replace a result has to go by way of a part.
  const bool replaces =
      identify(scan.output) || (!options.resume && identify(OutputFile::names(scan.output)[1]));
  if (count == 1 && !exact && !has_parts && !replaces) return {whole};
  std::vector<WorkPiece> pieces(count, whole);
  for (std::size_t index = 0; index < count; ++index) {
    const Shard& shard = pieces[index].shard.emplace(index, count);
    pieces[index].rows = shard.end_row(scan.rows) - shard.first_row(scan.rows);
  }
  return pieces;
}

JobReport Campaign::conclude(JobReport report, const JobObserver& observer,
                             std::vector<EnergyReading> energy) const {
  list_.label(scans_, report);
  return settings_.options.dry_run
             ? report
             : ringfold::conclude(list_, {std::move(report), {}, std::move(energy)}, observer);
}

TaskResults run_pieces(Crew& crew, const Settings& settings, const std::vector<WorkPiece>& pieces,
                       double patience_seconds, const JobObserver& observer,
                       bool leaves_stack_sums) {
  const std::string device = crew.device().flags();
  const auto task_for = [&](std::size_t number) {
    const WorkPiece& piece = pieces[number];
    Task task{settings_for_scan(settings, piece.inputs,
                                piece.shard ? part_path(piece.output, *piece.shard) : piece.output),
              piece.name};
    task.settings.shard = piece.shard;
    task.settings.options.report.reset();
    task.settings.options.overwrite = piece.shard.has_value();
    task.settings.options.resume = !leaves_stack_sums;
    task.makes_folders = true;
    // The process that began it may have had another kind of device.
    task.may_restart = true;
    task.due_fingerprint = piece.fingerprint;
    task.leaves_stack_sums = leaves_stack_sums;
    if (piece.shard) task.due_device = device;
    return task;
  };
  TaskList tasks{{}, task_for, true, patience_seconds};
  for (const WorkPiece& piece : pieces) tasks.rows.push_back(piece.rows);
  return run_tasks(crew, tasks, observer);
}

void add_up_pieces(const std::vector<ScanReport>& pieces, ScanReport& scan) {
  constexpr std::size_t kMostFaults = 11;
  scan = {scan.input, scan.output, ScanState::done, "", scan.frames, 0, 0, 0, {}};
  for (const ScanReport& piece : pieces) {
    scan.done += piece.done;
    scan.missing += piece.missing;
    scan.damaged += piece.damaged;
    for (const std::string& fault : piece.faults) {
      if (scan.faults.size() < kMostFaults) scan.faults.push_back(fault);
    }
    if (scan.state == ScanState::failed || piece.state == ScanState::done ||
        piece.state == ScanState::done_earlier)
      continue;
    scan.state = piece.state == ScanState::failed ? ScanState::failed : ScanState::unfinished;
    scan.error = piece.error;
  }
}

Merge merge_of(const std::string& output, std::size_t count) {
  Merge merge{{}, output, true};
  for (std::size_t index = 0; index < count; ++index)
    merge.parts.push_back(part_path(output, {index, count}));
  return merge;
}

ScanReport merge_patiently(const Merge& merge, double patience_seconds,
                           const JobObserver& observer) {
  const auto all_seen = [&] {
    const auto seen = list_parts(merge.output);
    return std::ranges::all_of(merge.parts,
                               [&](const std::string& part) { return seen.contains(part); });
  };
  for (const Stopwatch watch; !all_seen() && watch.seconds() < patience_seconds;) pause_briefly();
  return merge_parts(merge, observer);
}

void remove_parts(const std::string& output) {
  std::error_code ignored;
  for (const auto& part : list_parts(output)) fs::remove(part.first, ignored);
  if (is_folder(parts_folder(output))) fs::remove(parts_folder(output), ignored);
}

}  // namespace ringfold
