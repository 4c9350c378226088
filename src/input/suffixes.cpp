#include "input/suffixes.hpp"

#include "platform/text.hpp"

namespace ringfold {

std::string without_packing(const std::string& path) {
  return has_suffix(path, ".gz .bz2") ? path.substr(0, path.rfind('.')) : path;
}

bool has_hdf5_suffix(const std::string& path) {
  return has_suffix(path, ".h5 .hdf5 .hdf .nxs .nx .cxi");
}

bool has_image_suffix(const std::string& path) {
  return has_suffix(without_packing(path), ".tif .tiff .edf .cbf");
}

bool has_native_suffix(const std::string& path) {
  const std::string plain = without_packing(path);
  return has_image_suffix(plain) || has_hdf5_suffix(plain) || has_suffix(plain, ".npy .msk .mask");
}

bool has_fabio_suffix(const std::string& path) {
  return has_suffix(
      without_packing(path),
      ".img .smv .osc .sfrm .gfrm .ge .ge1 .ge2 .ge3 .ge4 .ge5 .mar1200 .mar1600 .mar1800 .mar2000 "
      ".mar2300 .mar2400 .mar3000 .mar3450 .mccd .kcd .spe .dm3 .mrc .rod_img .esperanto");
}

}  // namespace ringfold
