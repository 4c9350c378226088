// Reads a stored chunk from front to back.
#pragma once

#include <cstddef>

#include "engine/stage_clock.hpp"
#include "input/frame.hpp"
#include "platform/buffer.hpp"

namespace ringfold::cpu {

/// A chunk in the page cache is copied out in small windows, so that its bytes cross the memory bus
/// once. Any other is read whole, as storage prefers.
class ChunkWindow {
 public:
  void open(const StoredBytes& stored, StageClock& clock);

  [[nodiscard]] std::size_t remaining_bytes() const {
    return stored_->size - fetched_ + (end_ - next_);
  }

  /// The next `count` bytes, at most remaining_bytes(), with lz4::kSlackBytes readable after them.
  /// They last until the next call.
  ByteView take(std::size_t count) {
    if (count > end_ - next_) refill(count);
    next_ += count;
    return {buffer_.data() + next_ - count, count};
  }

 private:
  void refill(std::size_t count);
  ByteSpan room_for(std::size_t count);

  const StoredBytes* stored_ = nullptr;
  StageClock* clock_ = nullptr;
  /// How much of the chunk has been read from the file.
  std::size_t fetched_ = 0;
  /// The part of the buffer that has not been taken yet.
  std::size_t next_ = 0;
  std::size_t end_ = 0;
  Bytes buffer_;
};

}  // namespace ringfold::cpu
