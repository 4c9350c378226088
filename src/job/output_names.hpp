// Where in the output folder each scan's result goes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "input/scans/found_scan.hpp"

namespace ringfold {

/// Refuses a template with an unknown field.
void check_template(const std::string& pattern);

/// Returns the name for one series of a stream, relative to the output folder. It has the series'
/// name for {stem}, its number for {entry}, and the host for {detector}.
std::filesystem::path name_series(const std::optional<std::string>& pattern, std::uint64_t number,
                                  const std::string& host);

class OutputNames {
 public:
  OutputNames(std::filesystem::path folder, std::optional<std::string> pattern)
      : folder_(std::move(folder)), pattern_(std::move(pattern)) {}

  /// Returns different names, relative to the folder. Without a pattern they mirror the tree below
  /// `base`, and a name stays with the scan that an earlier call or run gave it to. A pattern that
  /// leads out of the folder, or gives two scans one name, is refused.
  std::vector<std::filesystem::path> name(const std::vector<FoundScan>& scans,
                                          const std::filesystem::path& base);

 private:
  std::filesystem::path folder_;
  std::optional<std::string> pattern_;
  /// The key is a scan's file and entry.
  std::map<std::pair<std::string, std::string>, std::filesystem::path> given_;
};

}  // namespace ringfold
