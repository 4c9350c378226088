// A file to whose end any number of threads add chunks at once.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "platform/file.hpp"
#include "platform/memory_file_mapping.hpp"

namespace ringfold {

class PayloadFile {
 public:
  /// What the file holds already stays.
  explicit PayloadFile(std::shared_ptr<const File> file);

  [[nodiscard]] const std::shared_ptr<const File>& file() const { return file_; }

  /// Writes the two one after the other, and returns where. Throws if there is no room.
  std::uint64_t append(ByteView first, ByteView second, std::size_t alignment_bytes);

 private:
  std::shared_ptr<const File> file_;
  MemoryFileMapping mapping_;
  std::mutex mutex_;
  std::uint64_t end_;
};

}  // namespace ringfold
