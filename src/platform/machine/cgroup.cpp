#include "platform/machine/cgroup.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "platform/text.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

std::optional<double> quota_in(const fs::path& folder) {
  double quota_us = 0;
  double period_us = 0;
  // No limit is "max" in version 2 and -1 in version 1.
  if (!(std::ifstream(folder / "cpu.max") >> quota_us >> period_us)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota_us;
    std::ifstream(folder / "cpu.cfs_period_us") >> period_us;
  }
  if (quota_us <= 0 || period_us <= 0) return std::nullopt;
  return quota_us / period_us;
}

std::optional<double> memory_in(const fs::path& folder) {
  double bytes = 0;
  if (std::ifstream(folder / "memory.max") >> bytes ||
      std::ifstream(folder / "memory.limit_in_bytes") >> bytes)
    return bytes;
  return std::nullopt;
}

std::optional<double> tightest_limit(const fs::path& membership, const fs::path& mount,
                                     std::string_view controller,
                                     std::optional<double> (*limit_in)(const fs::path&)) {
  std::optional<double> tightest;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    // A line is "number:controllers:path", with no controllers in version 2.
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
    const fs::path group = line.substr(fields[0].size() + fields[1].size() + 2);
    for (fs::path level = group.relative_path();; level = level.parent_path()) {
      if (const auto limit = limit_in(mount / fields[1] / level))
        tightest = std::min(*limit, tightest.value_or(*limit));
      if (level.empty()) break;
    }
  }
  return tightest;
}

}  // namespace

std::optional<double> cgroup_quota_cores(const fs::path& membership, const fs::path& mount) {
  return tightest_limit(membership, mount, "cpu", quota_in);
}

std::optional<double> cgroup_memory_bytes(const fs::path& membership, const fs::path& mount) {
  return tightest_limit(membership, mount, "memory", memory_in);
}

double usable_memory_bytes() {
  const double installed =
      static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
  return std::min(installed,
                  cgroup_memory_bytes("/proc/self/cgroup", "/sys/fs/cgroup").value_or(installed));
}

}  // namespace ringfold
