#include "engine/cuda/resources.hpp"

#include <dlfcn.h>

namespace ringfold::cuda {
namespace {

/// Null without a driver. The runtime's own way back, cudaSetDevice, would create a context on a
/// GPU that nobody uses.
template <class Function>
Function* driver_function(const char* name) {
  void* driver = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return driver != nullptr ? reinterpret_cast<Function*>(::dlsym(driver, name)) : nullptr;
}

}  // namespace

DeviceScope::DeviceScope(int device) {
  static auto* const get_context = driver_function<int(void**)>("cuCtxGetCurrent");
  if (get_context != nullptr) get_context(&outer_context_);
  check(cudaSetDevice(device), "select the GPU");
}

DeviceScope::~DeviceScope() {
  static auto* const set_context = driver_function<int(void*)>("cuCtxSetCurrent");
  if (set_context != nullptr && outer_context_ != nullptr) set_context(outer_context_);
}

}  // namespace ringfold::cuda
