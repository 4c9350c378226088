#include "stream/payload_file.hpp"

#include <algorithm>
#include <utility>

#include "platform/arithmetic.hpp"
#include "ringfold/error.hpp"

namespace ringfold {
namespace {

/// This takes only addresses. What lies beyond it is written in the ordinary way.
constexpr std::size_t kMappedBytes = std::size_t{1} << 38;
/// Below this, the calls that a mapping needs cost more than waiting for other writers does.
constexpr std::size_t kLeastMappedBytes = std::size_t{1} << 18;
/// Huge pages are made so far ahead that they are ready when the chunks get there.
constexpr std::size_t kLeadBytes = std::size_t{32} << 20;

}  // namespace

PayloadFile::PayloadFile(std::shared_ptr<const File> file, Chunks chunks)
    : file_(std::move(file)),
      mapping_(*file_, kMappedBytes),
      end_(file_->size_bytes()),
      chunks_(chunks) {}

PayloadFile::~PayloadFile() {
  if (room_end_ > end_) file_->try_resizing(end_);
}

std::uint64_t PayloadFile::append(ByteView first, ByteView second, std::size_t alignment_bytes) {
  const std::size_t count = first.size() + second.size();
  const bool may_map = count >= kLeastMappedBytes && file_->in_memory();
  std::uint64_t offset = 0;
  std::uint64_t fresh_start = 0;
  std::uint64_t fresh_end = 0;
  {
    const std::scoped_lock lock(mutex_);
    offset = round_up(end_, alignment_bytes);
    end_ = offset + count;
    // A short series is over before huge pages would repay their making.
    if (may_map && chunks_ == Chunks::kept && end_ > kLeadBytes && room_end_ < end_ + kLeadBytes) {
      fresh_start = std::max(room_end_, offset + kLeadBytes);
      fresh_end = room_end_ = round_up(end_ + kLeadBytes, MemoryFileMapping::kStretchBytes);
    }
    if (fresh_end > 0 || (may_map && end_ > room_end_))
      file_->try_resizing(std::max(end_, room_end_));
  }
  mapping_.use_huge_pages(fresh_start, fresh_end - fresh_start);
  const auto copy = [&](std::uint8_t* target) {
    std::copy_n(second.data(), second.size(), std::copy_n(first.data(), first.size(), target));
  };
  if (may_map && mapping_.write(offset, count, copy)) return offset;
  try {
    file_->write(offset, first);
    file_->write(offset + first.size(), second);
  } catch (const Error&) {
    // The last room on a full disk is of more use to the result than to half a frame.
    file_->try_discarding(offset, count);
    throw;
  }
  return offset;
}

}  // namespace ringfold
