// What the Dealer gives a carrier, and what the carrier does with it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "job/scan.hpp"
#include "run/observer.hpp"
#include "run/runtime.hpp"

namespace ringfold {

/// A job waits so long for a file system to show a file that is known or likely to be there.
inline constexpr double kDefaultPatienceSeconds = 120;

/// Some pieces to integrate, or one scan to merge. Doing a hand twice does no harm.
struct Hand {
  /// Each is a whole scan or a shard of one.
  std::vector<Scan> pieces;
  /// If this is not 0, the only piece is a scan that has so many parts to be merged.
  std::size_t parts = 0;
  /// It has failed on this host, so another should try it.
  std::string avoided_host;
  /// The Dealer knows the pieces by these numbers, and the time by its own clock.
  std::vector<std::size_t> numbers;
  double dealt_at_seconds = 0;
};

/// Runs the pieces through the loop, and reports on each. A piece whose inputs look otherwise here
/// than they did to the Dealer is tried again for `patience_seconds`.
Report integrate_pieces(Runtime& runtime, const Settings& job, const Hand& hand,
                        double patience_seconds, Observer& observer);

/// Waits for parts that this machine does not see yet. The merged result replaces one that is
/// there. A failure is reported as that of the scan.
Report merge_pieces(const std::string& output, std::size_t parts, double patience_seconds,
                    const Totals& totals = {});

}  // namespace ringfold
