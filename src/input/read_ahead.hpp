// Keeps storage busy while a worker computes.
#pragma once

#include <vector>

#include "input/frame.hpp"

namespace ringfold {

/// Appends where the batch's bitshuffle-LZ4 chunks lie.
void list_chunks(const Batch& batch, std::vector<StoredBytes>& chunks);

/// Has the system start on them, unless the last is in the page cache already. File systems that do
/// not say are left to their own reading ahead.
void read_ahead(const std::vector<StoredBytes>& chunks);

}  // namespace ringfold
