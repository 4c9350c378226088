// Tells whether a file has changed, without reading it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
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

/// Sums up how some files were when something was learnt from them, in a few bytes.
class FileWatch {
 public:
  /// Make the watch before reading the files, and add them afterwards.
  void add(const std::string& path);
  /// `later` got the same paths in the same order. A file that had only just been written counts as
  /// changed, since a second write in the same tick would not show.
  [[nodiscard]] bool may_differ_from(const FileWatch& later) const {
    return unsettled_ || digest_ != later.digest_;
  }

 private:
  std::size_t digest_ = 0;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  bool unsettled_ = false;
};

}  // namespace ringfold
