#include "platform/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>

namespace ringfold {
namespace {

constexpr std::align_val_t kCacheLine{kCacheLineBytes};
/// The C library reuses smaller blocks by itself.
constexpr std::size_t kLeastSpareBytes = std::size_t{64} << 10;
/// These hold a sample of frames and a mask of the largest detectors.
constexpr std::size_t kMostSpareBytes = std::size_t{256} << 20;
constexpr std::size_t kMostSpareBlocks = 48;

thread_local SpareBuffers* spares_in_use = nullptr;

/// Huge pages spare large arrays most of their TLB misses.
void prefer_huge_pages(void* start, std::size_t bytes) {
  if (std::align(kHugePageBytes, kHugePageBytes, start, bytes) != nullptr)
    ::madvise(start, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
}

}  // namespace

void* allocate_buffer(std::size_t bytes) {
  void* start = spares_in_use != nullptr ? spares_in_use->take(bytes) : nullptr;
  if (start != nullptr) return start;
  start = ::operator new(bytes, kCacheLine);
  prefer_huge_pages(start, bytes);
  return start;
}

void release_buffer(void* start, std::size_t bytes) {
  if (spares_in_use != nullptr && bytes >= kLeastSpareBytes) {
    spares_in_use->keep(start, bytes);
  } else {
    ::operator delete(start, kCacheLine);
  }
}

SpareBuffers::Use::Use(SpareBuffers* spares) { spares_in_use = spares; }

SpareBuffers::Use::~Use() { spares_in_use = nullptr; }

// Buffers come back from destructors, which must not allocate.
SpareBuffers::SpareBuffers() { blocks_.reserve(kMostSpareBlocks + 1); }

SpareBuffers::~SpareBuffers() {
  while (!blocks_.empty()) free_oldest();
}

void* SpareBuffers::take(std::size_t bytes) {
  const auto block = std::ranges::find(blocks_, bytes, &std::pair<void*, std::size_t>::second);
  if (block == blocks_.end()) return nullptr;
  void* start = block->first;
  blocks_.erase(block);
  bytes_ -= bytes;
  return start;
}

void SpareBuffers::keep(void* start, std::size_t bytes) {
  blocks_.emplace_back(start, bytes);
  bytes_ += bytes;
  while (blocks_.size() > kMostSpareBlocks || bytes_ > kMostSpareBytes) free_oldest();
}

void SpareBuffers::free_oldest() {
  ::operator delete(blocks_.front().first, kCacheLine);
  bytes_ -= blocks_.front().second;
  blocks_.erase(blocks_.begin());
}

}  // namespace ringfold
