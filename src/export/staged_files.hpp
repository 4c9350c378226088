// Files that appear in a folder only once all of them are written.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/file.hpp"

namespace ringfold {

/// Until `publish`, the files have no names and the folder is not made, so even a process that is
/// killed leaves nothing. Where there are more files than can be kept open, or the file system has
/// none without names, they wait in a hidden folder. The next export removes one that was left.
class StagedFiles {
 public:
  StagedFiles(std::filesystem::path folder, bool replace);
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;
  ~StagedFiles();

  /// Refuses a name that is taken, unless it is an earlier export's and may be replaced.
  void check_free(const std::string& name) const;
  /// A file that `replaces` does so whether the others may or not.
  void write(const std::string& name, std::string_view text, bool replaces = false);
  /// This is for a library that needs a path to write to.
  void write_by_path(const std::string& name, const std::function<void(const std::string&)>& write);
  void publish();

  [[nodiscard]] std::size_t size() const { return files_.size(); }
  [[nodiscard]] std::vector<std::string> paths() const;

 private:
  struct Staged {
    std::string name;
    /// Empty once it has been closed.
    std::optional<File> file;
    bool is_in_stage = false;
    bool replaces = false;
  };

  /// Makes it when it is first needed.
  const std::filesystem::path& stage();
  void put_in_stage(Staged& staged);
  void close_files();
  /// Returns 0 or a value of errno.
  int give_name(Staged& staged);

  std::filesystem::path folder_;
  bool replace_;
  /// The folder itself, or the nearest one above it that exists.
  std::filesystem::path base_;
  /// Those between the two, the innermost first.
  std::vector<std::filesystem::path> absent_folders_;
  std::filesystem::path stage_;
  /// It holds a lock on the stage, which shows that the stage is in use.
  std::optional<File> stage_lock_;
  std::vector<Staged> files_;
  std::size_t closed_files_ = 0;
};

}  // namespace ringfold
