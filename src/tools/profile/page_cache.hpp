// Puts a sample out of the page cache, and tells afterwards where its bytes came from.
#pragma once

#include <cstdint>
#include <optional>

#include "tools/profile/rate.hpp"
#include "tools/profile/sample.hpp"

namespace ringfold::profile {

/// Asks the system to drop the sample from its cache. No file changes, and a RAM disk ignores it.
void evict(const Sample& sample);

class StorageWatch {
 public:
  StorageWatch();

  /// Says where the `bytes` came from that this process has read since it was made.
  [[nodiscard]] Medium source_of(double bytes) const;

 private:
  std::optional<std::uint64_t> first_bytes_;
};

Medium classify_source(double storage_bytes, double bytes);

/// A rate that was meant to be the storage's is not measured unless it was.
Rate if_from_storage(Rate rate);

}  // namespace ringfold::profile
