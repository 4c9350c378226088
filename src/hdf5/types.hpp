// HDF5's names for our pixel types.
#pragma once

#include <hdf5.h>

#include <array>

#include "platform/pixel_type.hpp"

namespace ringfold::hdf5 {

inline hid_t native_type(PixelType type) {
  const std::array types{H5T_NATIVE_UINT8,  H5T_NATIVE_INT8,  H5T_NATIVE_UINT16, H5T_NATIVE_INT16,
                         H5T_NATIVE_UINT32, H5T_NATIVE_INT32, H5T_NATIVE_UINT64, H5T_NATIVE_INT64,
                         H5T_NATIVE_FLOAT,  H5T_NATIVE_DOUBLE};
  return types.at(static_cast<std::size_t>(type));
}

}  // namespace ringfold::hdf5
