#include "run/survey.hpp"

#include <algorithm>
#include <cerrno>

#include "input/input_names.hpp"
#include "platform/file_error.hpp"
#include "run/claim.hpp"
#include "run/parts.hpp"

namespace ringfold {
namespace {

/// The workers of a job that was killed take a moment to notice, and hold their locks until then.
constexpr double kLockPatienceSeconds = 30;

/// Returns the number of parts that an earlier run cut the scan into, if they can be used.
std::optional<std::size_t> count_earlier_parts(const Scan& scan, const JobOptions& options) {
  for (const auto& [path, count] : list_parts(scan.output)) {
    if (!options.resume || path.ends_with(".new")) continue;
    const auto changed =
        ResultReader(path).fingerprint().whole().difference(Fingerprint::parse(scan.fingerprint));
    if (!changed) return count;
    if (options.overwrite) break;
    fail("{}: cannot be resumed: {}; --overwrite starts again", path, *changed);
  }
  return std::nullopt;
}

}  // namespace

bool Surveyor::is_young(const Settings& settings) const {
  return std::ranges::any_of(settings.modules.front().files.inputs, [&](const std::string& input) {
    const auto stamp = stamp_of(parse_input_name(input).path);
    return stamp && stamp->age_seconds() < patience_seconds_;
  });
}

std::optional<ScanReport> Surveyor::examine(Scan& scan) {
  const std::unique_ptr<ScanSource> source = open_source(job_, scan, calibrations_);
  std::exception_ptr failure;
  try {
    source->look_afresh();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  // The look fails if all source files are late, but the outline shows that even then.
  if (source->outline().missing_sources > 0 && age_.seconds() < patience_seconds_ &&
      is_young(source->settings()))
    return std::nullopt;
  if (failure) std::rethrow_exception(failure);

  Claim claim(scan, source->settings().options, observer_);
  const ResultDescription description = claim.examine(*source);
  const auto is_outdated = [&](const auto& part) {
    const auto why = why_outdated(part.first, description.fingerprint, *source, true);
    observer_.warn(why);
    return why.has_value();
  };
  if (job_.options.resume && !job_.options.dry_run &&
      (claim.finished() || std::ranges::any_of(list_parts(scan.output), is_outdated)))
    remove_parts(scan.output);
  ScanReport report = claim.survey(description);
  scan.fingerprint = description.fingerprint.stored();
  scan.rows = description.rows;
  return report;
}

ScanReport Surveyor::survey(Scan& scan) {
  for (;; pause_for_files()) {
    try {
      if (const std::optional<ScanReport> report = examine(scan)) return *report;
    } catch (const FileError& error) {
      if (error.code() != EBUSY) throw;
      if (!since_locked_) since_locked_.emplace();
      if (since_locked_->seconds() >= std::min(patience_seconds_, kLockPatienceSeconds)) throw;
    }
  }
}

std::vector<Scan> cut_scan(const Scan& scan, std::size_t count, const JobOptions& options,
                           bool leaves_totals) {
  const auto earlier_count = leaves_totals ? std::nullopt : count_earlier_parts(scan, options);
  if (!earlier_count) remove_parts(scan.output);
  count = earlier_count.value_or(count);
  // Pieces always resume, so one that is to replace a result has to go by way of a part.
  const bool replaces =
      identify(scan.output) || (!options.resume && identify(OutputFile::names(scan.output)[1]));
  if (count == 1 && !leaves_totals && !earlier_count && !replaces) return {scan};

  std::vector<Scan> pieces(count, scan);
  for (std::size_t index = 0; index < count; ++index) {
    Scan& piece = pieces[index];
    const Shard& shard = piece.shard.emplace(index, count);
    piece.output = part_path(scan.output, shard);
    piece.rows = shard.own_rows(scan.rows);
    piece.leaves_totals = leaves_totals;
  }
  return pieces;
}

}  // namespace ringfold
