#include "platform/machine/cgroup.hpp"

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

}  // namespace

std::optional<double> cgroup_quota_cores(const fs::path& membership, const fs::path& mount) {
  std::optional<double> tightest;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    // A line is "number:controllers:path", with no controllers in version 2.
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && std::ranges::count(split(fields[1], ','), "cpu") == 0) continue;
    const fs::path group = line.substr(fields[0].size() + fields[1].size() + 2);
    for (fs::path level = group.relative_path();; level = level.parent_path()) {
      if (const auto quota = quota_in(mount / fields[1] / level))
        tightest = std::min(*quota, tightest.value_or(*quota));
      if (level.empty()) break;
    }
  }
  return tightest;
}

}  // namespace ringfold
