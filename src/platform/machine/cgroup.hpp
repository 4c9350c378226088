// The limits on processor time and memory that containers and batch systems set, and hwloc does not
// report.
#pragma once

#include <filesystem>
#include <optional>

namespace ringfold {

/// Returns the tightest quota of the process's cgroups and their ancestors, in version 1 or 2.
/// `membership` is a file like /proc/self/cgroup, and `mount` where the hierarchies are.
std::optional<double> cgroup_quota_cores(const std::filesystem::path& membership,
                                         const std::filesystem::path& mount);
std::optional<double> cgroup_memory_bytes(const std::filesystem::path& membership,
                                          const std::filesystem::path& mount);

/// Returns the machine's memory, or this process's limit if that is less.
double usable_memory_bytes();

}  // namespace ringfold
