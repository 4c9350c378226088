// Reads a stored chunk from front to back.
#pragma once

#include <algorithm>
#include <cstddef>

#include "input/frame.hpp"
#include "platform/buffer.hpp"
#include "platform/stage_clock.hpp"

namespace ringfold {

/// A chunk in the page cache is copied out in small windows, so that its bytes cross the memory bus
/// once. Any other is read in large ones, as storage prefers. Reading throws DamagedData.
class ChunkWindow {
 public:
  /// A window of this size is decoded before it leaves the cache.
  static constexpr std::size_t kCachedBytes = std::size_t{32} << 10;
  /// Storage is near its best with reads of this size, and a worker may have 64 windows.
  static constexpr std::size_t kUncachedBytes = std::size_t{1} << 20;

  struct ReadSizes {
    std::size_t cached_bytes;
    std::size_t uncached_bytes;
  };

  ChunkWindow() = default;
  explicit ChunkWindow(ReadSizes sizes) : sizes_(sizes) {}

  void open(StoredBytes stored, StageClock& clock);

  [[nodiscard]] std::size_t remaining_bytes() const {
    return stored_.size - fetched_ + (end_ - next_);
  }

  /// Returns the next `count` bytes, at most remaining_bytes(), and leaves them to be taken.
  /// lz4::kSlackBytes can be read after them. They last until the next call.
  ByteView peek(std::size_t count) {
    if (count > end_ - next_) refill(count);
    return {buffer_.data() + next_, count};
  }
  ByteView take(std::size_t count) {
    const ByteView bytes = peek(count);
    next_ += count;
    return bytes;
  }
  /// Peeks at up to `most` bytes, and reads only if none are left.
  ByteView peek_some(std::size_t most) {
    return peek(std::min(most, next_ < end_ ? end_ - next_ : sizes_.cached_bytes));
  }
  /// Takes as much as one reading gives.
  ByteView take_some() { return take(std::min(remaining_bytes(), sizes_.cached_bytes)); }

  /// Blocks of bitshuffle and LZ4 begin with their length, which this checks.
  std::size_t take_block_length(std::size_t number);
  ByteView take_block(std::size_t number) { return take(take_block_length(number)); }

  /// Lets go of the file, and keeps the memory.
  void close() { stored_ = {}; }

 private:
  void refill(std::size_t count);
  ByteSpan room_for(std::size_t count);

  ReadSizes sizes_{kCachedBytes, kUncachedBytes};
  StoredBytes stored_;
  StageClock* clock_ = nullptr;
  /// This much of the chunk has been read from the file.
  std::size_t fetched_ = 0;
  /// This part of the buffer has not been taken yet.
  std::size_t next_ = 0;
  std::size_t end_ = 0;
  Bytes buffer_;
};

}  // namespace ringfold
