// Finds the scans in folders and files, each once.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "input/scans/file_kind.hpp"
#include "input/scans/file_scans.hpp"

namespace ringfold {

struct FoundScans {
  /// In the order of the roots, and within a folder in the natural order of the paths.
  std::vector<FoundScan> scans;
  /// Every file that was seen or is linked to, apart from ringfold's own.
  std::set<std::string> files;
  /// Those that are parts of other files' scans.
  std::set<std::string> claimed_files;
  std::vector<std::string> warnings;
};

class ScanFinder {
 public:
  /// `left_out` are the job's own images.
  ScanFinder(ScanChoice choice, std::vector<InputName> left_out)
      : choice_(std::move(choice)), left_out_(std::move(left_out)) {}

  /// A later call looks again only at what has changed.
  FoundScans find(const std::vector<InputName>& roots);

 private:
  struct Walk;

  const std::string& real_path(const std::string& path);
  /// Masters come first, so that the files that they claim are not opened a second time.
  std::set<std::string> examine(std::vector<std::string> files);
  [[nodiscard]] FoundScan named_scan(const InputName& name) const;
  void drop_left_out(std::vector<FoundScan>& scans) const;

  ScanChoice choice_;
  std::vector<InputName> left_out_;
  std::map<std::string, FileScans> known_;
  std::map<std::string, std::string> real_paths_;
  std::map<std::string, FileKind> kinds_;
  /// This is asked once, when the first of its files is met.
  std::optional<bool> reads_with_fabio_;
};

bool is_folder(const std::string& path);

}  // namespace ringfold
