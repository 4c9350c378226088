// Tells whether a file has changed, without reading it.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "platform/file.hpp"

namespace ringfold {

struct FileStamp {
  FileIdentity identity;
  std::uint64_t size_bytes = 0;
  std::chrono::nanoseconds modified{};

  [[nodiscard]] double age_seconds() const;
  bool operator==(const FileStamp&) const = default;
};

/// Returns nothing if nothing exists at `path`.
std::optional<FileStamp> stamp_of(const std::string& path);

/// Remembers how some files were when something was learnt from them.
class FileWatch {
 public:
  /// Make the watch before reading the files, and add them afterwards.
  void add(const std::string& path);
  /// A file that had only just been written counts too, since a second write in the same tick would
  /// not show.
  [[nodiscard]] bool may_have_changed() const;

 private:
  std::map<std::string, std::optional<FileStamp>> stamps_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  bool unsettled_ = false;
};

}  // namespace ringfold
