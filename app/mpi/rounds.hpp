// MPI's ranks as the Dealer's carriers.
#pragma once

#include <string>

#include "mpi/ranks.hpp"
#include "run/dealer.hpp"

namespace ringfold::mpi {

/// This is shorter than a cluster's patience, because every other rank waits too.
inline constexpr double kInputPatienceSeconds = 15;

/// All ranks call this, and the first has the `dealer`. In each round every rank carries one hand,
/// until the dealer has no more. Returns how the Totals were added up, if the job has any.
///
/// It throws on a rank that fails, and the caller must then end the others.
std::string carry_rounds(const Ranks& ranks, Dealer* dealer, const Settings& settings,
                         Observer& observer);

}  // namespace ringfold::mpi
