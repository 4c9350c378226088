// OpenCL's functions, found at run time so that the program starts without them, and owners for
// its objects.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace ringfold::opencl {

/// Loads the library if need be. Throws if it is absent or lacks the function.
void* find_function(const char* name);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a member.
#define RINGFOLD_OPENCL_FUNCTION(function) \
  decltype(&::function) function = reinterpret_cast<decltype(&::function)>(find_function(#function))
// NOLINTEND(bugprone-macro-parentheses)

struct Api {
  RINGFOLD_OPENCL_FUNCTION(clBuildProgram);
  RINGFOLD_OPENCL_FUNCTION(clCreateBuffer);
  RINGFOLD_OPENCL_FUNCTION(clCreateCommandQueue);
  RINGFOLD_OPENCL_FUNCTION(clCreateContext);
  RINGFOLD_OPENCL_FUNCTION(clCreateKernel);
  RINGFOLD_OPENCL_FUNCTION(clCreateProgramWithBinary);
  RINGFOLD_OPENCL_FUNCTION(clCreateProgramWithSource);
  RINGFOLD_OPENCL_FUNCTION(clEnqueueBarrierWithWaitList);
  RINGFOLD_OPENCL_FUNCTION(clEnqueueCopyBuffer);
  RINGFOLD_OPENCL_FUNCTION(clEnqueueFillBuffer);
  RINGFOLD_OPENCL_FUNCTION(clEnqueueMapBuffer);
  RINGFOLD_OPENCL_FUNCTION(clEnqueueNDRangeKernel);
  RINGFOLD_OPENCL_FUNCTION(clEnqueueReadBuffer);
  RINGFOLD_OPENCL_FUNCTION(clEnqueueUnmapMemObject);
  RINGFOLD_OPENCL_FUNCTION(clEnqueueWriteBuffer);
  RINGFOLD_OPENCL_FUNCTION(clFinish);
  RINGFOLD_OPENCL_FUNCTION(clFlush);
  RINGFOLD_OPENCL_FUNCTION(clGetDeviceIDs);
  RINGFOLD_OPENCL_FUNCTION(clGetDeviceInfo);
  RINGFOLD_OPENCL_FUNCTION(clGetEventInfo);
  RINGFOLD_OPENCL_FUNCTION(clGetKernelWorkGroupInfo);
  RINGFOLD_OPENCL_FUNCTION(clGetPlatformIDs);
  RINGFOLD_OPENCL_FUNCTION(clGetPlatformInfo);
  RINGFOLD_OPENCL_FUNCTION(clGetProgramBuildInfo);
  RINGFOLD_OPENCL_FUNCTION(clGetProgramInfo);
  RINGFOLD_OPENCL_FUNCTION(clReleaseCommandQueue);
  RINGFOLD_OPENCL_FUNCTION(clReleaseContext);
  RINGFOLD_OPENCL_FUNCTION(clReleaseEvent);
  RINGFOLD_OPENCL_FUNCTION(clReleaseKernel);
  RINGFOLD_OPENCL_FUNCTION(clReleaseMemObject);
  RINGFOLD_OPENCL_FUNCTION(clReleaseProgram);
  RINGFOLD_OPENCL_FUNCTION(clSetKernelArg);
  RINGFOLD_OPENCL_FUNCTION(clWaitForEvents);
};

#undef RINGFOLD_OPENCL_FUNCTION

const Api& api();

/// Whether this process has loaded the library. Throws if the one that it was forked from had.
bool is_loaded();

void check(cl_int status, std::string_view action);

template <auto Release>
struct Releaser {
  template <class Handle>
  void operator()(Handle handle) const {
    (api().*Release)(handle);
  }
};

template <class Handle, auto Release>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using Event = Owner<cl_event, &Api::clReleaseEvent>;
using Memory = Owner<cl_mem, &Api::clReleaseMemObject>;
using Program = Owner<cl_program, &Api::clReleaseProgram>;

/// Calls one of the clCreate functions, whose last parameter takes the status.
template <class Function, class... Arguments>
auto create(std::string_view action, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto* made = function(arguments..., &status);
  check(status, action);
  return made;
}

/// From one of the clGet...Info functions. Empty if the driver does not say.
template <class Function, class... Arguments>
std::string query_text(Function function, Arguments... arguments) {
  std::size_t bytes = 0;
  if (function(arguments..., 0, nullptr, &bytes) != CL_SUCCESS) return {};
  std::string text(bytes + 1, '\0');
  function(arguments..., bytes, text.data(), nullptr);
  text.resize(text.find('\0'));
  return text;
}

/// 0 if the driver does not say.
template <class T>
T device_property(cl_device_id device, cl_device_info name) {
  T value{};
  api().clGetDeviceInfo(device, name, sizeof value, &value, nullptr);
  return value;
}

inline std::string device_text(cl_device_id device, cl_device_info name) {
  return query_text(api().clGetDeviceInfo, device, name);
}

}  // namespace ringfold::opencl
