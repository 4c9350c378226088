// A folder of the profiler's own, which goes with all that is in it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace ringfold::profile {

class ScratchFolder {
 public:
  /// Without `parent`, it is made in TMPDIR or /tmp.
  explicit ScratchFolder(const std::optional<std::string>& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace ringfold::profile
