#include "input/chunk_window.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "codec/bitshuffle.hpp"
#include "codec/byte_order.hpp"
#include "codec/lz4.hpp"

namespace ringfold {

void ChunkWindow::open(StoredBytes stored, StageClock& clock) {
  stored_ = std::move(stored);
  clock_ = &clock;
  fetched_ = next_ = end_ = 0;
}

std::size_t ChunkWindow::take_block_length(std::size_t number) {
  check_block_fits(number, kBlockLengthBytes, remaining_bytes());
  const std::size_t length = load_big_endian<std::uint32_t>(take(kBlockLengthBytes).data());
  check_block_fits(number, length, remaining_bytes());
  return length;
}

ByteSpan ChunkWindow::room_for(std::size_t count) {
  buffer_.resize(std::max(buffer_.size(), end_ + count + lz4::kSlackBytes));
  return {buffer_.data() + end_, count};
}

void ChunkWindow::refill(std::size_t count) {
  clock_->charge(Stage::decoding);
  if (next_ > 0) std::memmove(buffer_.data(), buffer_.data() + next_, end_ - next_);
  end_ -= next_;
  next_ = 0;

  const std::size_t unread = stored_.size - fetched_;
  ByteSpan piece = room_for(std::min(unread, std::max(count, sizes_.cached_bytes)));
  if (!stored_.read_if_cached(fetched_, piece)) {
    piece = room_for(std::min(unread, std::max(count, sizes_.uncached_bytes)));
    stored_.read(fetched_, piece);
  }
  fetched_ += piece.size();
  end_ += piece.size();
  clock_->charge(Stage::reading);
}

}  // namespace ringfold
