// The platforms and their devices, in the order that gives them their numbers.
#pragma once

#include <vector>

#include "engine/opencl/api.hpp"

namespace ringfold::opencl {

/// Drivers report an empty list as an error, so every error is taken for one.
template <class Handle, class Function, class... Arguments>
std::vector<Handle> list_handles(Function function, Arguments... arguments) {
  cl_uint count = 0;
  if (function(arguments..., 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Handle> handles(count);
  if (function(arguments..., count, handles.data(), nullptr) != CL_SUCCESS) return {};
  return handles;
}

inline std::vector<cl_platform_id> list_platforms() {
  return list_handles<cl_platform_id>(api().clGetPlatformIDs);
}

inline std::vector<cl_device_id> list_devices(cl_platform_id platform) {
  return list_handles<cl_device_id>(api().clGetDeviceIDs, platform,
                                    cl_device_type{CL_DEVICE_TYPE_ALL});
}

}  // namespace ringfold::opencl
