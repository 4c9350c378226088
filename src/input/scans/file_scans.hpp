// The scans in one HDF5 file.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "input/hdf5/dataset_stack.hpp"
#include "input/scans/found_scan.hpp"
#include "platform/file_stamp.hpp"

namespace ringfold {

struct ScanChoice {
  std::optional<std::string> detector;
  std::optional<std::size_t> channel;
};

/// Remembers what it has seen, so that a file which gains scans is cheap to look at again.
class FileScans {
 public:
  /// Says whether a file is among those being searched, and so will give its own entries.
  using IsSearched = std::function<bool(const std::string&)>;

  FileScans(std::string path, ScanChoice choice)
      : path_(std::move(path)), choice_(std::move(choice)) {}

  void look(const IsSearched& is_searched);

  /// One for each entry that has frames. A file that cannot be read is one that has failed.
  [[nodiscard]] std::vector<FoundScan> scans() const;
  /// The files that its stacks lead to, whichever detector was chosen.
  [[nodiscard]] std::set<std::string> linked_files() const;
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// Whether ringfold wrote it, as a result or a master file.
  [[nodiscard]] bool is_ours() const { return is_ours_; }

 private:
  struct Dataset {
    std::string path;
    std::size_t frames = 0;
    std::string error;
  };

  struct Entry {
    std::string name;
    std::vector<Dataset> stacks;
    std::vector<std::string> dead_links;
    Links links;
    /// Nothing is missing, and later entries have been begun.
    bool settled = false;
    std::vector<std::string> single_images{};
  };

  [[nodiscard]] FileWatch with_files(FileWatch watch) const;
  void read_entries(const IsSearched& is_searched);
  [[nodiscard]] Entry examine(std::string name, const std::vector<std::string>& stacks) const;
  [[nodiscard]] std::optional<FoundScan> scan_of(const Entry& entry) const;

  std::string path_;
  ScanChoice choice_;
  std::optional<FileWatch> watch_;
  std::vector<Entry> entries_;
  std::string error_;
  bool is_ours_ = false;
};

/// "eiger" for /1.1/instrument/eiger/data or /1.1/measurement/eiger.
std::string detector_in(const std::string& dataset);

}  // namespace ringfold
