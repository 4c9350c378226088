// Puts a sample out of the page cache, and tells afterwards where its bytes came from.
#pragma once

#include <cstdint>
#include <optional>

#include "tools/profile/rate.hpp"
#include "tools/profile/sample.hpp"

namespace ringfold::profile {

/// Only a request: it changes no file, and a RAM disk ignores it.
void evict(const Sample& sample);

class StorageWatch {
 public:
  StorageWatch();

  /// Of `bytes` that this process has read since.
  [[nodiscard]] Medium source_of(double bytes) const;

 private:
  std::optional<std::uint64_t> first_bytes_;
};

Medium classify_source(double storage_bytes, double bytes);

/// A rate that was meant to be the storage's is not measured unless it was.
Rate if_from_storage(Rate rate);

}  // namespace ringfold::profile
