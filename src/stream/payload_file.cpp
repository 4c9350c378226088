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

}  // namespace

PayloadFile::PayloadFile(std::shared_ptr<const File> file)
    : file_(std::move(file)), mapping_(*file_, kMappedBytes), end_(file_->size_bytes()) {}

std::uint64_t PayloadFile::append(ByteView first, ByteView second, std::size_t alignment_bytes) {
  const std::size_t count = first.size() + second.size();
  const bool may_map = count >= kLeastMappedBytes && file_->in_memory();
  std::uint64_t offset = 0;
  {
    const std::scoped_lock lock(mutex_);
    offset = round_up(end_, alignment_bytes);
    end_ = offset + count;
    if (may_map) file_->try_resizing(end_);
  }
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
