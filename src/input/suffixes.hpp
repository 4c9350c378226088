// What the names of files suggest. Their content decides how they are read.
#pragma once

#include <string>

namespace ringfold {

/// Drops ".gz" or ".bz2".
std::string without_packing(const std::string& path);

bool has_hdf5_suffix(const std::string& path);

// These hold whether the file is packed or not.

/// TIFF, EDF and CBF files are nearly always images.
bool has_image_suffix(const std::string& path);
/// It is of any format that ringfold reads by itself.
bool has_native_suffix(const std::string& path);
/// It is of a detector's format that fabio reads.
bool has_fabio_suffix(const std::string& path);

}  // namespace ringfold
