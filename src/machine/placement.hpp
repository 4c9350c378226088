// Where each worker runs.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "machine/topology.hpp"

namespace ringfold {

struct Seat {
  /// Empty if the worker may run anywhere.
  std::vector<unsigned> cpus;
  /// Set if it is pinned within one of several nodes.
  std::optional<std::size_t> numa_node;
};

/// Deals workers out over the NUMA nodes and their L3 groups, a core each before any core gets two.
///
/// A worker is pinned to its L3 group, not to a core, and only if every group gets a worker;
/// failing that to its node, on the same terms. Small jobs that share a machine thus never crowd
/// one corner.
std::vector<Seat> place_workers(const Topology& topology, std::size_t workers);

/// Pins the calling thread. If the system refuses, it runs where it did.
void take_seat(const Seat& seat);

}  // namespace ringfold
