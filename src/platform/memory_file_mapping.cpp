#include "platform/memory_file_mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "platform/arithmetic.hpp"

namespace ringfold {
namespace {

// Older headers lack these two.
/// MADV_POPULATE_WRITE fails where a store would raise SIGBUS.
constexpr int kPopulateForWriting = 23;
/// MADV_COLLAPSE works on a RAM disk that was mounted without huge pages, as most are.
constexpr int kCollapse = 25;

}  // namespace

MemoryFileMapping::MemoryFileMapping(const File& file, std::size_t size_bytes) {
  if (!file.in_memory()) return;
  std::size_t room_bytes = size_bytes + kHugePageBytes;
  void* start = ::mmap(nullptr, room_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return;
  reserved_ = {static_cast<std::uint8_t*>(start), room_bytes};
  std::align(kHugePageBytes, size_bytes, start, room_bytes);
  start = ::mmap(start, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                 file.descriptor(), 0);
  if (start != MAP_FAILED) bytes_ = {static_cast<std::uint8_t*>(start), size_bytes};
}

MemoryFileMapping::~MemoryFileMapping() {
  if (!reserved_.empty()) ::munmap(reserved_.data(), reserved_.size());
}

void MemoryFileMapping::use_huge_pages(std::uint64_t offset, std::size_t count) const {
  const std::size_t first = round_up(offset, kHugePageBytes);
  const std::size_t end = std::min(offset + count, bytes_.size()) / kHugePageBytes * kHugePageBytes;
  if (!has_huge_pages_ || first >= end) return;
  const ByteSpan pages = bytes_.subspan(first, end - first);
  // Each huge page is made around a small one that exists.
  for (std::size_t place = 0; place < pages.size(); place += kHugePageBytes)
    ::madvise(&pages[place], 1, kPopulateForWriting);
  // Where memory is short or in pieces, each further try would only cost time.
  if (::madvise(pages.data(), pages.size(), kCollapse) != 0 && errno != EAGAIN)
    has_huge_pages_ = false;
  ::madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

bool MemoryFileMapping::write(std::uint64_t offset, std::size_t count,
                              const std::function<void(std::uint8_t*)>& fill) const {
  if (offset + count > bytes_.size()) return false;
  const std::size_t lead = offset % static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const ByteSpan pages = bytes_.subspan(offset - lead, lead + count);
  if (::madvise(pages.data(), pages.size(), kPopulateForWriting) != 0) return false;
  fill(pages.data() + lead);
  // The file keeps the pages. Left mapped, they would count as this process's memory.
  ::madvise(pages.data(), pages.size(), MADV_DONTNEED);
  return true;
}

}  // namespace ringfold
