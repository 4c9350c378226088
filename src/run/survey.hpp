// Opens scans without integrating them, for a dry run and before they are dealt to other processes.
#pragma once

#include <optional>
#include <vector>

#include "job/calibration_cache.hpp"
#include "job/scan.hpp"
#include "platform/stopwatch.hpp"
#include "run/observer.hpp"

namespace ringfold {

class Surveyor {
 public:
  /// While a young scan lacks source files, it waits for them until `patience_seconds` from now. It
  /// also waits a while for another job to let go of an output.
  Surveyor(const Settings& job, Observer& observer, double patience_seconds)
      : job_(job), observer_(observer), patience_seconds_(patience_seconds) {}

  /// Sets the scan's rows and fingerprint, and removes parts that are of no more use. Throws if
  /// the scan would fail.
  ScanReport survey(Scan& scan);

 private:
  /// Returns nothing if it is worth waiting for more of the scan's files.
  std::optional<ScanReport> examine(Scan& scan);
  [[nodiscard]] bool is_young(const Settings& settings) const;

  const Settings& job_;
  Observer& observer_;
  double patience_seconds_;
  CalibrationCache calibrations_;
  Stopwatch age_;
  /// This runs from when an output was first found locked.
  std::optional<Stopwatch> since_locked_;
};

/// Cuts a surveyed scan into `count` shards, or leaves it whole. The parts of an earlier run decide
/// the count, unless the pieces are to leave their Totals. Throws if those parts are another job's.
std::vector<Scan> cut_scan(const Scan& scan, std::size_t count, const JobOptions& options,
                           bool leaves_totals);

}  // namespace ringfold
