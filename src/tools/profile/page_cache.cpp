#include "tools/profile/page_cache.hpp"

#include <fcntl.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <string>
#include <utility>

#include "platform/arithmetic.hpp"
#include "platform/buffer.hpp"

namespace ringfold::profile {
namespace {

/// mincore would say more, but calls every page of another user's file cached.
std::optional<std::uint64_t> bytes_read_from_storage() {
  std::ifstream counts("/proc/self/io");
  std::uint64_t count = 0;
  for (std::string name; counts >> name >> count;) {
    if (name == "read_bytes:") return count;
  }
  return std::nullopt;
}

}  // namespace

void evict(const Sample& sample) {
  std::map<const File*, std::pair<std::size_t, std::size_t>> ranges;
  for (const Location& location : sample.locations) {
    const StoredBytes& stored = location.stored;
    auto& [start, end] = ranges.try_emplace(stored.file.get(), stored.offset, 0).first->second;
    // The kernel keeps a huge page that is named only in part.
    start = std::min<std::size_t>(start, stored.offset / kHugePageBytes * kHugePageBytes);
    end = std::max(end, round_up(stored.offset + stored.size, kHugePageBytes));
  }
  for (const auto& [file, range] : ranges) {
    ::posix_fadvise(file->descriptor(), static_cast<off_t>(range.first),
                    static_cast<off_t>(range.second - range.first), POSIX_FADV_DONTNEED);
  }
}

StorageWatch::StorageWatch() : first_bytes_(bytes_read_from_storage()) {}

Medium StorageWatch::source_of(double bytes) const {
  const std::optional<std::uint64_t> now = bytes_read_from_storage();
  if (!now || !first_bytes_) return Medium::unknown;
  return classify_source(static_cast<double>(*now - *first_bytes_), bytes);
}

Medium classify_source(double storage_bytes, double bytes) {
  constexpr double kNegligibleShare = 0.1;
  if (bytes <= 0) return Medium::unknown;
  if (storage_bytes <= kNegligibleShare * bytes) return Medium::page_cache;
  return storage_bytes >= (1 - kNegligibleShare) * bytes ? Medium::storage : Medium::both;
}

Rate if_from_storage(Rate rate) {
  if (!rate.measured() || rate.source == Medium::storage) return rate;
  return not_measured(rate.source == Medium::unknown
                          ? "the system does not say what comes from storage"
                          : "the frames stayed in memory, as on a RAM disk, or the file system "
                            "does not count its reads");
}

}  // namespace ringfold::profile
