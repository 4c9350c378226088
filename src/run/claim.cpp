#include "run/claim.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "job/protection.hpp"

namespace ringfold {
namespace {

void make_folders_for(const std::string& path) {
  std::error_code failure;
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path(), failure);
  if (failure) fail("{}: cannot make its folder: {}", path, failure.message());
}

}  // namespace

std::optional<std::string> why_outdated(const std::string& path, const Fingerprint& now,
                                        ScanSource& source, bool is_part) {
  try {
    const ResultReader stored(path);
    const Fingerprint earlier = is_part ? stored.fingerprint().whole() : stored.fingerprint();
    if (!earlier.difference(now) || !earlier.is_same_request(now)) return std::nullopt;
    const ScanSource::Change change = source.change_since(stored);
    if (change == ScanSource::Change::other_inputs) return std::nullopt;
    if (earlier.has_other_meanings() && (stored.part() || stored.is_named_partial()))
      return path +
             ": is begun again, because it is from a release in which the numbers have other "
             "meanings";
    if (change == ScanSource::Change::more_frames)
      return path + ": is made again, because frames have arrived since";
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): resuming says what is wrong with it.
  }
  return std::nullopt;
}

Claim::Claim(const Scan& scan, const JobOptions& options, Observer& observer)
    : scan_(scan),
      observer_(observer),
      overwrite_(options.overwrite),
      resume_(options.resume),
      // The process that began a dealt piece may have had another kind of device.
      may_restart_(scan.is_dealt() || (scan.is_in_folder && overwrite_)),
      is_one_of_many_(scan.is_dealt() || scan.is_in_folder) {}

ResultDescription Claim::examine(ScanSource& source, const std::string& due_device) {
  ResultDescription description = source.describe();
  Fingerprint& now = description.fingerprint;
  now.set(Fingerprint::Subject::device, due_device);
  if (scan_.is_dealt()) {
    if (const auto changed = Fingerprint::parse(scan_.fingerprint).difference(now.whole()))
      fail("{}: is not seen here as it was when the job began: {}", scan_.name, *changed);
  }
  protect_inputs(source.settings(), {scan_.output}, source.links());
  if (has_laid_out_) return description;

  const bool has_folder =
      identify(std::filesystem::absolute(scan_.output).parent_path()).has_value();
  if (!output_ && (has_folder || !is_one_of_many_))
    output_ = std::make_unique<OutputFile>(scan_.output);
  if (output_ && !overwrite_ && !resume_) output_->check_absent();
  if (const auto& report = source.settings().options.report) check_report_path(*report);
  if (!output_ || !resume_) return description;
  if (const auto why = output_->partial_exists()
                           ? why_outdated(output_->partial_path(), now, source)
                           : std::nullopt) {
    observer_.warn(why);
    may_restart_ = true;
  }
  if (output_->finished_exists() && !now.is_provisional())
    examine_finished(now, source, !due_device.empty());
  return description;
}

void Claim::examine_finished(const Fingerprint& now, ScanSource& source, bool compares_device) {
  const auto replaces_outdated = [&] {
    const auto why = why_outdated(output_->path(), now, source);
    observer_.warn(why);
    overwrite_ |= why.has_value();
    return why.has_value();
  };
  // A part has yet to be merged with the others, so it must not keep the meanings of its release.
  if ((source.settings().shard || output_->partial_exists()) && replaces_outdated()) return;
  if (output_->partial_exists()) return;
  try {
    finished_ = count_finished(now, compares_device);
  } catch (const Error&) {
    if (!overwrite_ && !replaces_outdated()) throw;
  }
}

ScanReport Claim::count_finished(const Fingerprint& now, bool compares_device) const {
  const ResultReader stored(output_->path());
  const Fingerprint earlier = stored.fingerprint();
  if (const auto changed =
          (overwrite_ ? earlier : earlier.with_present_meanings()).difference(now, compares_device))
    fail("{}: is the result of another job: {}; --overwrite replaces it", stored.path(), *changed);
  const std::vector<FrameStatus> status = stored.status();
  if (std::ranges::count(status, FrameStatus::pending) > 0)
    fail("{}: is unfinished; rename it to {} to resume it", stored.path(), output_->partial_path());
  if (earlier.has_other_meanings()) {
    observer_.warn(stored.path() +
                   ": stays as another release made it, with the defaults of that; --resume "
                   "--overwrite makes it again");
  }
  ScanReport report = waiting_report(scan_);
  report.state = ScanState::done_earlier;
  count_rows(status, report);
  return report;
}

bool Claim::can_resume(const Fingerprint& now, bool compares_device) const {
  if (!resume_ || has_laid_out_ || !output_ || !output_->partial_exists()) return false;
  if (output_->finished_exists() && !overwrite_) {
    fail("{}: exists already; add --overwrite to replace it with the resumed job's result",
         output_->path());
  }
  try {
    const Fingerprint earlier = ResultReader(output_->partial_path()).fingerprint();
    // Nothing shows that growing inputs still hold what they did, so their rows are not kept.
    const bool keeps_rows = !earlier.is_provisional() && !now.is_provisional();
    if (const auto changed = earlier.difference(now, compares_device && keeps_rows)) {
      fail("{}: cannot be resumed: {}; --overwrite without --resume starts again",
           output_->partial_path(), *changed);
    }
    return keeps_rows;
  } catch (const Error&) {
    if (!may_restart_) throw;
    return false;
  }
}

ScanReport Claim::survey(const ResultDescription& description) const {
  if (finished_) return *finished_;
  ScanReport report = waiting_report(scan_);
  report.frames = description.rows;
  if (!can_resume(description.fingerprint, false)) return report;
  report.state = ScanState::unfinished;
  count_rows(ResultReader(output_->partial_path()).status(), report);
  report.missing = report.damaged = 0;
  return report;
}

std::unique_ptr<Result> Claim::open(ResultDescription description, std::vector<FrameStatus> kept,
                                    const ScanSource& source, std::size_t threads) {
  if (!output_) {
    make_folders_for(scan_.output);
    output_ = std::make_unique<OutputFile>(scan_.output);
  }
  OutputFile& output = *output_;
  std::unique_ptr<ResultWriter> writer;
  if (can_resume(description.fingerprint, true)) {
    writer = std::make_unique<ResultWriter>(output.partial_path(), output.partial(),
                                            std::move(description));
    if (writer->needs_totals() && std::ranges::count(writer->status(), FrameStatus::done) > 0)
      observer_.warn("--stack-stats keeps its sums in memory, so every frame is read again");
  } else {
    const bool grows = description.following;
    if (resume_ && output.partial_exists() && !may_restart_ && !has_laid_out_ && !grows)
      observer_.warn("the inputs were still being written, so every frame is read again");
    kept.resize(std::min(kept.size(), description.rows));
    const auto lay_out = [&](const std::string& path, const File& file) {
      writer = ResultWriter::lay_out(path, file, std::move(description), threads);
      if (std::ranges::count(kept, FrameStatus::done) == 0) return;
      writer->copy_rows(ResultReader(output.partial_path()), kept, 0);
      writer->checkpoint();
    };
    output.create_partial(overwrite_ || output.partial_exists(), lay_out);
    has_laid_out_ = true;
    // Among many scans, most end before their first checkpoint and never need the partial name.
    if (grows || !is_one_of_many_) output.establish();
  }
  return std::make_unique<Result>(output, std::move(writer), overwrite_,
                                  [&source] { source.check_unchanged(); });
}

void Claim::withdraw() {
  if (has_laid_out_) output_->discard_partial();
}

}  // namespace ringfold
