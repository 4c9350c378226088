// Starts the program anew, in the same process, when a file makes the HDF5 library crash or hang.
// That file is then barred, and the results that were finished stay.
#pragma once

namespace ringfold::app {

/// Call this on the main thread, before any other starts.
void restart_on_hdf5_faults(char** argv);

}  // namespace ringfold::app
