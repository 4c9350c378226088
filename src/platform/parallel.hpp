// A parallel loop for set-up work.
#pragma once

#include <cstddef>
#include <functional>

namespace ringfold {

/// Calls `body(i)` for each i below `count` on up to `threads` threads, this one among them.
/// The first exception ends the loop and is thrown here. No thread outlives the call.
void parallel_for(std::size_t count, std::size_t threads,
                  const std::function<void(std::size_t)>& body);

}  // namespace ringfold
