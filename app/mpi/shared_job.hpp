// One job on all ranks.
#pragma once

#include <string>
#include <vector>

#include "mpi/messages.hpp"
#include "run/campaign.hpp"

namespace ringfold::mpi {

/// What the first rank decides, and every rank then follows.
struct Schedule {
  bool to_folder = false;
  /// As the survey found them.
  std::vector<ScanReport> scans;
  /// For each scan.
  std::vector<std::vector<WorkPiece>> pieces;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Schedule, to_folder, scans, pieces)
};

Schedule make_schedule(Campaign& campaign, std::size_t ranks);

struct SharedOutcome {
  /// With every scan.
  JobReport report;
  /// How the stack's sums were reduced, if there are any.
  std::string route;
  /// From every rank.
  std::vector<EnergyReading> energy;
};

/// By all ranks. Throws on a rank that fails, and the caller must then end the others. If the
/// output is a folder, one scan's failure is only reported.
SharedOutcome run_shared(const Ranks& ranks, const Settings& settings, const Schedule& schedule,
                         const JobObserver& observer);

}  // namespace ringfold::mpi
