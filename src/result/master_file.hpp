// The file that links to all the results in a folder.
#pragma once

#include <string>
#include <vector>

namespace ringfold {

inline constexpr const char* kMasterName = "master.h5";

/// Refuses a file of that name that is not one of ours, which is never replaced.
void check_master(const std::string& path);

/// Links to `results`, which lie below it, and keeps the earlier links that still lead somewhere.
/// Any number of processes may do so at once, since they take turns.
void write_master(const std::string& path, const std::vector<std::string>& results);

}  // namespace ringfold
