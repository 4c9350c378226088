// Takes the place of libOpenCL, passes every call on to it, and makes its devices look like small
// GPUs without float64. The environment gives their limits, and can make the compiler crash.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static cl_ulong setting(const char* name) { return strtoull(getenv(name), NULL, 10); }

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t bytes, void* value,
                       size_t* bytes_needed) {
  const cl_int status = REAL(clGetDeviceInfo)(device, name, bytes, value, bytes_needed);
  if (status != CL_SUCCESS || value == NULL) return status;
  cl_ulong* number = value;
  if (name == CL_DEVICE_TYPE) *number = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_DOUBLE_FP_CONFIG) *number = 0;
  if (name == CL_DEVICE_LOCAL_MEM_SIZE) *number = setting("LOCAL_BYTES");
  if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE) *number = setting("BUFFER_BYTES");
  return status;
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  cl_kernel kernel = REAL(clCreateKernel)(program, name, status);
  cl_ulong local_bytes = 0;
  clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes,
                           NULL);
  if (local_bytes > setting("LOCAL_BYTES")) abort();
  return kernel;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void(CL_CALLBACK* notify)(cl_program, void*),
                      void* user_data) {
  if (getenv("COMPILER_CRASHES") != NULL) abort();
  return REAL(clBuildProgram)(program, count, devices, options, notify, user_data);
}
