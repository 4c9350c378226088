// Divides a node's GPUs and cores among its ranks.
#pragma once

#include <optional>
#include <string>

#include "job/settings.hpp"
#include "mpi/ranks.hpp"

namespace ringfold::mpi {

/// All ranks call this. The node's ranks take its GPUs, or those that were named, in turn. Without
/// --threads, ranks that may use the same processors divide them.
void take_share_of_node(const Ranks& ranks, Settings& settings);

/// All ranks call this. If `auto` would give them devices that round differently, they all take the
/// CPU with the best instruction set that they have in common. Returns what the user should know.
std::optional<std::string> agree_on_device(const Ranks& ranks, Settings& settings);

}  // namespace ringfold::mpi
