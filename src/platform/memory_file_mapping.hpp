// Lets many threads write to one file on a RAM disk at once.
//
// The kernel takes writes to a file one at a time, at about 3 GB/s. A disk is slower than that
// anyway, so only files in memory are mapped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "platform/file.hpp"

namespace ringfold {

class MemoryFileMapping {
 public:
  /// `size_bytes` may leave room for the file to grow.
  MemoryFileMapping(const File& file, std::size_t size_bytes);
  explicit MemoryFileMapping(const File& file) : MemoryFileMapping(file, file.size_bytes()) {}
  MemoryFileMapping(const MemoryFileMapping&) = delete;
  MemoryFileMapping& operator=(const MemoryFileMapping&) = delete;
  ~MemoryFileMapping();

  /// Has `fill` write that part of the file in place. Returns false, and does nothing, if it
  /// cannot: an ordinary write then either works or says what is wrong.
  bool write(std::uint64_t offset, std::size_t count,
             const std::function<void(std::uint8_t*)>& fill) const;

 private:
  /// This is empty if the file is not mapped.
  ByteSpan bytes_;
};

}  // namespace ringfold
