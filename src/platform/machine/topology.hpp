// The processors that this process may use.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace ringfold {

/// The numbers other than `cpu` only tell which threads share what.
struct HardwareThread {
  /// This is the operating system's number.
  unsigned cpu;
  std::size_t core;
  std::size_t l3_group;
  std::size_t numa_node;
};

struct Topology {
  std::string model;
  /// Only those within the affinity mask and the cgroup's cpuset are listed.
  std::vector<HardwareThread> threads;
  /// This is the cgroup's limit on processor time.
  std::optional<double> quota_cores;

  /// Counts the different cores, L3 groups or NUMA nodes in which the threads lie.
  [[nodiscard]] std::size_t count(std::size_t HardwareThread::* level) const;
  /// Allows a worker for each hardware thread, as far as the quota allows.
  [[nodiscard]] std::size_t default_workers() const;
};

Topology detect_topology();

/// Reads hwloc's notation, such as "package:2 [numa] l3:4 core:8 pu:2".
Topology synthetic_topology(const std::string& description,
                            const std::optional<std::set<unsigned>>& allowed_cpus = {});

}  // namespace ringfold
