#include "engine/opencl/api.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>

#include "platform/fail.hpp"

namespace ringfold::opencl {
namespace {

constexpr const char* kLibrary = "libOpenCL.so.1";

std::atomic<pid_t> loading_process{0};

/// It is never unloaded, since drivers leave threads behind.
void* load_library() {
  void* library = ::dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (library == nullptr) fail("no OpenCL library can be loaded ({})", ::dlerror());
  loading_process = ::getpid();
  return library;
}

}  // namespace

void* find_function(const char* name) {
  static void* const library = load_library();
  void* function = ::dlsym(library, name);
  if (function == nullptr) fail("{} lacks {}, which is part of OpenCL 1.2", kLibrary, name);
  return function;
}

const Api& api() {
  static const Api functions;
  return functions;
}

bool is_loaded() {
  const pid_t process = loading_process;
  if (process != 0 && process != ::getpid()) {
    fail(
        "this process was forked from one that had used OpenCL; start workers with "
        "multiprocessing's 'spawn' method");
  }
  return process != 0;
}

void check(cl_int status, std::string_view action) {
  switch (status) {
    case CL_SUCCESS: return;
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_RESOURCES:
    case CL_OUT_OF_HOST_MEMORY:
      fail("OpenCL failed to {}: out of memory or resources (error {}; fewer --threads need less)",
           action, status);
    default: fail("OpenCL failed to {}: error {}", action, status);
  }
}

}  // namespace ringfold::opencl
