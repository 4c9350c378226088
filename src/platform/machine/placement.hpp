// Where each worker runs.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "platform/machine/topology.hpp"

namespace ringfold {

struct Seat {
  /// This is empty if the worker may run anywhere.
  std::vector<unsigned> cpus;
  /// This is set if the worker is pinned within one of several nodes.
  std::optional<std::size_t> numa_node;
};

/// Deals workers out over the NUMA nodes and their L3 groups, a core each before any core gets two.
///
/// A worker is pinned to its L3 group, not to a core, and only if every group gets a worker;
/// failing that to its node, on the same terms. Small jobs that share a machine thus never crowd
/// one corner.
std::vector<Seat> place_workers(const Topology& topology, std::size_t workers);

/// Returns the allowed processors on a PCI device's own NUMA node, so that its workers' pinned
/// buffers lie there too. Returns nothing if the machine has one node, or none of those is allowed.
std::optional<Seat> seat_near(const Topology& topology, const std::string& pci_address,
                              const std::string& sys_folder = "/sys");

/// Pins the calling thread. If the system refuses, it runs where it did.
void take_seat(const Seat& seat);

}  // namespace ringfold
