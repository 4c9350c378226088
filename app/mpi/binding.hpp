// Gives ranks the processors that mpirun keeps from them unasked.
#pragma once

#include "mpi/ranks.hpp"

namespace ringfold::mpi {

/// All ranks call this. Open MPI binds a rank to one core or one socket by default, which suits
/// programs without threads. If that leaves some of the launcher's processors to no rank, and the
/// user has not asked for a binding, the node's ranks may use them all.
void undo_wasteful_binding(const Ranks& ranks);

}  // namespace ringfold::mpi
