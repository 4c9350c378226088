#include "engine/cpu/chunk_window.hpp"

#include <algorithm>
#include <cstring>

#include "codec/lz4.hpp"
#include "engine/cpu/tuning.hpp"

namespace ringfold::cpu {

void ChunkWindow::open(const StoredBytes& stored, StageClock& clock) {
  stored_ = &stored;
  clock_ = &clock;
  fetched_ = next_ = end_ = 0;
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

  const std::size_t unread = stored_->size - fetched_;
  ByteSpan piece = room_for(std::min(unread, std::max(count, kReadWindowBytes)));
  if (!stored_->read_if_cached(fetched_, piece)) {
    piece = room_for(unread);
    stored_->read(fetched_, piece);
  }
  fetched_ += piece.size();
  end_ += piece.size();
  clock_->charge(Stage::reading);
}

}  // namespace ringfold::cpu
