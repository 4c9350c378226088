// Decides what a scan may do with the files at its output: start, resume, leave alone or refuse.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "result/result.hpp"
#include "run/observer.hpp"
#include "source/scan_source.hpp"

namespace ringfold {

/// Says why the result or the partial file at `path` has to be made again: frames have arrived
/// since, or it is unfinished work of a release whose numbers have other meanings. Returns nothing
/// if it is up to date, unreadable or another job's. With `is_part`, it is a part of the job `now`.
std::optional<std::string> why_outdated(const std::string& path, const Fingerprint& now,
                                        ScanSource& source, bool is_part = false);

/// It holds the output's lock while it lives. Only the job's HDF5 thread may use it.
class Claim {
 public:
  /// `scan` and `observer` outlive it.
  Claim(const Scan& scan, const JobOptions& options, Observer& observer);

  /// Makes every check that costs little, and writes nothing. Returns the source's description.
  /// If `due_device` is not empty, a finished result counts only if it was made on that.
  ResultDescription examine(ScanSource& source, const std::string& due_device = "");

  /// Returns the counts of the result that `examine` found to be finished, if there is one.
  [[nodiscard]] const std::optional<ScanReport>& finished() const { return finished_; }
  /// Returns those, or else the counts of the rows that a resume would keep.
  [[nodiscard]] ScanReport survey(const ResultDescription& description) const;

  /// Resumes the partial file if it may, and otherwise lays out a new one. That takes over the rows
  /// which `kept` marks as done from the file that an earlier call laid out.
  std::unique_ptr<Result> open(ResultDescription description, std::vector<FrameStatus> kept,
                               const ScanSource& source, std::size_t threads);
  /// Removes the partial file, if this claim has laid it out.
  void withdraw();

 private:
  void examine_finished(const Fingerprint& now, ScanSource& source, bool compares_device);
  [[nodiscard]] ScanReport count_finished(const Fingerprint& now, bool compares_device) const;
  [[nodiscard]] bool can_resume(const Fingerprint& now, bool compares_device) const;

  const Scan& scan_;
  Observer& observer_;
  bool overwrite_;
  bool resume_;
  /// A resume starts again if the partial file is another job's.
  bool may_restart_;
  /// Such scans are many, and their folders are made as they are needed.
  bool is_one_of_many_;
  bool has_laid_out_ = false;
  /// This is null while the output's folder does not exist.
  std::unique_ptr<OutputFile> output_;
  std::optional<ScanReport> finished_;
};

}  // namespace ringfold
