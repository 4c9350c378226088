// Where in the output folder each scan's result goes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "input/scans/found_scan.hpp"

namespace ringfold {

/// Refuses one with an unknown field.
void check_template(const std::string& pattern);

/// Relative to the output folder, and all different. Without a pattern they mirror the tree below
/// `base`. A pattern that leads out of the folder, or gives two scans one name, is refused.
std::vector<std::filesystem::path> name_outputs(const std::vector<FoundScan>& scans,
                                                const std::filesystem::path& base,
                                                const std::optional<std::string>& pattern);

}  // namespace ringfold
