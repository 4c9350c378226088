// The folder beside a result in which the shards of a shared job write their parts.
//
// No two processes write to one file, since NFS can lose writes to one page from two machines.
#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "result/description.hpp"

namespace ringfold {

std::string parts_folder(const std::string& output);
std::string part_path(const std::string& output, Shard shard);

/// Returns the parts, finished or not, each with the count that its name gives. Listing the folder
/// also makes a network file system look at it again.
std::map<std::string, std::size_t> list_parts(const std::string& output);

/// Deletes the parts and their folder.
void remove_parts(const std::string& output);

/// Waits a moment before another look at files that this machine is late in seeing.
void pause_for_files();

}  // namespace ringfold
