// Lends our decoders to H5Dread, so that detector data needs no plugin on any route.
#pragma once

namespace ringfold::hdf5 {

void register_library_filters();

}  // namespace ringfold::hdf5
