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
  /// Huge pages do not suit a file whose chunks are discarded one by one.
  enum class Chunks : bool { kept, discarded };

  /// What the file holds already stays.
  PayloadFile(std::shared_ptr<const File> file, Chunks chunks);
  PayloadFile(const PayloadFile&) = delete;
  PayloadFile& operator=(const PayloadFile&) = delete;
  /// Cuts off the room that was made ahead.
  ~PayloadFile();

  [[nodiscard]] const std::shared_ptr<const File>& file() const { return file_; }

  /// Writes the two one after the other, and returns where. Throws if there is no room.
  std::uint64_t append(ByteView first, ByteView second, std::size_t alignment_bytes);

 private:
  std::shared_ptr<const File> file_;
  MemoryFileMapping mapping_;
  std::mutex mutex_;
  std::uint64_t end_;
  Chunks chunks_;
  /// Room has been made ahead up to here.
  std::uint64_t room_end_ = 0;
};

}  // namespace ringfold
