#include "platform/memory_file_mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace ringfold {

MemoryFileMapping::MemoryFileMapping(const File& file, std::size_t size_bytes) {
  if (!file.in_memory()) return;
  void* start =
      ::mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (start != MAP_FAILED) bytes_ = {static_cast<std::uint8_t*>(start), size_bytes};
}

MemoryFileMapping::~MemoryFileMapping() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

bool MemoryFileMapping::write(std::uint64_t offset, std::size_t count,
                              const std::function<void(std::uint8_t*)>& fill) const {
  // This is MADV_POPULATE_WRITE, which older headers lack. It fails where a store would raise
  // SIGBUS.
  constexpr int kPopulateForWriting = 23;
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
