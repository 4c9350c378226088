// Divides a node's GPUs and cores among its ranks.
#pragma once

#include "mpi/ranks.hpp"
#include "pipeline/settings.hpp"

namespace ringfold::mpi {

/// By all ranks. The node's ranks take its GPUs, or those that were named, in turn. Without
/// --threads, ranks that may use the same processors divide them.
void take_share_of_node(const Ranks& ranks, Settings& settings);

}  // namespace ringfold::mpi
