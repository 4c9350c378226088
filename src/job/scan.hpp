// A Scan is the inputs of one result, and the place where that goes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "job/settings.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold {

/// It holds only names and counts, so that it can travel to another process.
struct Scan {
  /// Reports and messages call it this.
  std::string name;
  /// If this is empty, the scan has the job's own inputs.
  std::vector<std::string> inputs;
  std::string output;
  /// This is a guess, or 0, until the scan has been opened.
  std::size_t rows = 0;
  /// The search found it in this file.
  std::string file{};
  /// If this is set, the scan is known to fail.
  std::string error{};
  /// The job's output is a folder.
  bool is_in_folder = false;

  // Following sets these.

  /// More frames may arrive. Once this is cleared, the scan's next turn is its last.
  bool may_grow = false;
  /// This run has made its result already, and so may replace it.
  bool replaces_result = false;

  // The Dealer sets these for a piece that goes to another process.

  /// That process must find the same fingerprint for the whole scan.
  std::string fingerprint{};
  /// If this is set, `output` names the shard's part.
  std::optional<Shard> shard{};
  /// The Totals stay with the engines, for the carriers to add up.
  bool leaves_totals = false;

  [[nodiscard]] bool is_dealt() const { return !fingerprint.empty(); }
};

/// Returns the job's settings as they apply to one of its scans.
Settings settings_for(Settings job, const Scan& scan);

/// Returns the report of a scan that has not been opened.
ScanReport waiting_report(const Scan& scan);

}  // namespace ringfold
