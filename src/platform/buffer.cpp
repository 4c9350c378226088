#include "platform/buffer.hpp"

#include <sys/mman.h>

#include <memory>

namespace ringfold {

void prefer_huge_pages(void* start, std::size_t bytes) {
  constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
  if (std::align(kHugePageBytes, kHugePageBytes, start, bytes) != nullptr)
    ::madvise(start, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
}

}  // namespace ringfold
