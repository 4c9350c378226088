// The results that a job asks for: one file, or one for each scan in a folder.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "input/scans/scan_finder.hpp"
#include "job/output_names.hpp"
#include "run/opened_task.hpp"

namespace ringfold {

struct ListedScan {
  /// For people.
  std::string name;
  /// Empty for those of the settings.
  std::vector<std::string> inputs;
  std::string output;
  /// A guess, or 0.
  std::size_t rows = 0;
  /// Where it was found.
  std::string file{};
  std::string error{};
};

class ScanList {
 public:
  /// `settings` outlives it.
  explicit ScanList(const Settings& settings);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] bool to_folder() const { return to_folder_; }
  /// The one result, or the folder's master file.
  [[nodiscard]] std::string main_output() const;

  /// Searches the inputs anew. Refuses a job that finds nothing.
  std::vector<ListedScan> look();
  /// From the latest look.
  [[nodiscard]] const FoundScans& found() const { return found_; }
  /// A guess for a folder, with those of other shards.
  [[nodiscard]] std::size_t all_rows() const { return all_rows_; }

  /// Before a folder is written to: refuses to replace a file that was found, and, unless the
  /// options allow it, any result.
  void check_outputs(const std::vector<ListedScan>& scans) const;

  /// Throws the scan's error, if it has one.
  [[nodiscard]] Task task_for(const ListedScan& scan) const;

  /// Names the report's scans after those that were listed, and adds up their counts.
  void label(const std::vector<ListedScan>& scans, JobReport& report) const;
  /// For a folder: links the master file to the results that there are.
  void write_master_for(const std::vector<ScanReport>& scans) const;

 private:
  [[nodiscard]] bool wants_folder();
  [[nodiscard]] ListedScan joined() const;
  [[nodiscard]] std::size_t rows_of(std::size_t frames) const;

  const Settings& settings_;
  ScanFinder finder_;
  OutputNames names_;
  FoundScans found_;
  /// Also those of other shards.
  std::vector<std::string> all_outputs_;
  std::size_t all_rows_ = 0;
  bool to_folder_;
};

}  // namespace ringfold
