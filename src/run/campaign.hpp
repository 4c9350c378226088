// A job that many processes share, for ringfold-mpi and for dask.
//
// One process cuts the scans into pieces. A piece is a whole scan, written straight to its result,
// or a shard, written to a part beside it. No two processes write to one file, which not every
// shared file system would allow, and doing a piece twice does no harm.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "job/scan_list.hpp"
#include "platform/stopwatch.hpp"
#include "run/merge.hpp"
#include "run/task_runner.hpp"

namespace ringfold {

/// How long to wait for a file system to show a file that is known or likely to be there.
inline constexpr double kDefaultPatienceSeconds = 120;

/// Only names and counts.
struct WorkPiece {
  std::string name;
  /// Empty for those of the settings.
  std::vector<std::string> inputs;
  /// The whole scan's.
  std::string output;
  std::string fingerprint;
  std::optional<Shard> shard;
  std::size_t rows = 0;
};

/// The side of the process that deals the work out.
class Campaign {
 public:
  /// Finds the scans, and refuses what a single process would refuse.
  explicit Campaign(Settings settings);

  [[nodiscard]] const ScanList& list() const { return list_; }
  [[nodiscard]] const std::vector<ListedScan>& scans() const { return scans_; }

  /// Opens a scan. It has work left unless its state is `done_earlier` or `failed`. While a young
  /// scan lacks source files, this waits for them, until `patience_seconds` after the start. It
  /// also waits a while for another job to let go of the output.
  ScanReport survey(std::size_t number, double patience_seconds);

  /// For a scan that `survey` found to have work left. The parts of an earlier run decide the
  /// count, unless it must be `exact`. Throws if they are another job's and may not be replaced.
  std::vector<WorkPiece> cut(std::size_t number, std::size_t count, bool exact = false);

  /// What the user should know about the search and the surveys so far, each once.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  /// As a single process ends its job. `report` has each of `scans`.
  [[nodiscard]] JobReport conclude(JobReport report, const JobObserver& observer,
                                   std::vector<EnergyReading> energy = {}) const;

 private:
  void remove_outdated_parts(OpenedTask& opened);

  Settings settings_;
  ScanList list_;
  std::vector<ListedScan> scans_;
  std::vector<std::string> fingerprints_;
  CalibrationCache calibrations_;
  std::vector<std::string> warnings_;
  Stopwatch age_;
  /// From when an output was first found locked.
  std::optional<Stopwatch> since_locked_;
};

/// A worker's side. The crew is kept from call to call, and so is its plan.
/// With `leaves_stack_sums`, each piece is done afresh and its sums stay with the crew.
TaskResults run_pieces(Crew& crew, const Settings& settings, const std::vector<WorkPiece>& pieces,
                       double patience_seconds, const JobObserver& observer,
                       bool leaves_stack_sums = false);

/// Sets a scan's state, counts and faults from those of all its pieces. It is done if they all are.
void add_up_pieces(const std::vector<ScanReport>& pieces, ScanReport& scan);

/// What joins a scan's `count` parts. It replaces a result that is there.
Merge merge_of(const std::string& output, std::size_t count);
/// Waits for parts that this machine does not see yet.
ScanReport merge_patiently(const Merge& merge, double patience_seconds,
                           const JobObserver& observer);

/// Once the result is there.
void remove_parts(const std::string& output);

}  // namespace ringfold
