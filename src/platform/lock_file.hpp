// A lock that is a file of its own, for file systems whose locks cannot be relied on.
#pragma once

#include <memory>
#include <string>
#include <thread>

#include "platform/file.hpp"

namespace ringfold {

/// Its holder touches the file now and then. The lock has lapsed once that has stopped for a
/// minute, or at once if the holder was a process on this host that has ended.
class LockFile {
 public:
  /// Returns null if another holds it.
  static std::unique_ptr<LockFile> try_take(const std::string& path);
  /// Waits until no other holds it.
  static std::unique_ptr<LockFile> take(const std::string& path);

  explicit LockFile(File file);
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;
  ~LockFile();

 private:
  File file_;
  std::jthread heartbeat_;
};

}  // namespace ringfold
