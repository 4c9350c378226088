// The scans that a job asks for: one, or one for each that a search of its inputs finds.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "input/scans/scan_finder.hpp"
#include "job/output_names.hpp"
#include "job/scan.hpp"

namespace ringfold {

class ScanList {
 public:
  /// `settings` outlives it.
  explicit ScanList(const Settings& settings);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] bool to_folder() const { return to_folder_; }
  /// Returns the path of the only result, or of the folder's master file.
  [[nodiscard]] std::string main_output() const;

  /// Searches the inputs anew. Refuses a job that finds nothing.
  std::vector<Scan> look();
  /// Returns what the latest look found.
  [[nodiscard]] const FoundScans& found() const { return found_; }
  /// Guesses the rows of a folder, including the scans of other shards.
  [[nodiscard]] std::size_t all_rows() const { return all_rows_; }

  /// Call this before a folder is written to. It refuses to replace a file that the search found
  /// and, unless the options allow it, any result.
  void check_outputs(const std::vector<Scan>& scans) const;
  /// Links a folder's master file to the results that there are.
  void write_master_for(const std::vector<ScanReport>& scans) const;

 private:
  bool has_file_of_scans();
  /// Tells whether the scans within a file are the lines of one map.
  bool joins_lines();
  [[nodiscard]] bool wants_folder();
  [[nodiscard]] Scan joined(const std::vector<FoundScan>& scans) const;
  [[nodiscard]] std::size_t rows_of(std::size_t frames) const;

  const Settings& settings_;
  ScanFinder finder_;
  OutputNames names_;
  FoundScans found_;
  /// The outputs of other shards are among these.
  std::vector<std::string> all_outputs_;
  std::size_t all_rows_ = 0;
  bool to_folder_;
};

}  // namespace ringfold
