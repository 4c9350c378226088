// Lets many threads write to one file on a RAM disk at once.
//
// The kernel takes writes to a file one at a time, at about 3 GB/s. A disk is slower than that
// anyway, so only files in memory are mapped.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "platform/file.hpp"

namespace ringfold {

class MemoryFileMapping {
 public:
  /// `use_huge_pages` waits for all processors once in each call, so this is a good size for one.
  static constexpr std::size_t kStretchBytes = std::size_t{16} << 20;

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

  /// Gives that part of the file huge pages, where the system can. It changes no byte, even while
  /// others write. Small pages take five times as long to fill.
  void use_huge_pages(std::uint64_t offset, std::size_t count) const;

 private:
  /// These addresses leave room to begin the mapping where a huge page may.
  ByteSpan reserved_;
  /// This is empty if the file is not mapped.
  ByteSpan bytes_;
  mutable std::atomic<bool> has_huge_pages_ = true;
};

}  // namespace ringfold
