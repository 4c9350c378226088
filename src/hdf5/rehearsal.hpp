// Finds the files that would make the HDF5 library crash or hang, before this process reads them.
#pragma once

#include <functional>

namespace ringfold::hdf5 {

/// Runs `reading` in a forked process, again after each fault, and bars the files that are to
/// blame. What it throws is dropped. This does nothing in a thread that has a watchdog of its own.
void rehearse(const std::function<void()>& reading);

}  // namespace ringfold::hdf5
