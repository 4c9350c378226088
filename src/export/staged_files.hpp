// Files that appear in a folder only once all of them are written.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace ringfold {

/// Until `publish`, the files lie in a hidden folder. That goes with this object, and so do the
/// folders that it made, if they are still empty.
class StagedFiles {
 public:
  StagedFiles(std::filesystem::path folder, bool replace);
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;
  ~StagedFiles();

  /// Refuses a name that is taken, unless it is a file and may be replaced.
  void check_free(const std::string& name) const;
  void write(const std::string& name, std::string_view text);
  void publish();

  [[nodiscard]] std::size_t size() const { return names_.size(); }

 private:
  void make_stage();

  std::filesystem::path folder_;
  bool replace_;
  std::filesystem::path stage_;
  /// The innermost first.
  std::vector<std::filesystem::path> made_;
  std::vector<std::string> names_;
};

}  // namespace ringfold
