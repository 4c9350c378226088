// The part of CUDA that ringfold uses, emulated on the host.
//
// A kernel's threads are fibers that take turns and switch only at barriers. Device memory is host
// memory, and streams run at once. So this checks arithmetic, indices and bounds; whether work on
// different streams is ordered correctly shows only on a GPU.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>
#include <utility>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, performance-enum-size):
// CUDA's names.
inline constexpr int CUDART_VERSION = 13000;
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
// The blocks of a launch run one after the other, on the thread that launched them.
#define __shared__ static thread_local

struct dim3 {
  dim3() = default;
  explicit dim3(unsigned across, unsigned down = 1) noexcept : x(across), y(down) {}
  unsigned x = 1;
  unsigned y = 1;
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

inline thread_local dim3 threadIdx;
inline thread_local dim3 blockIdx;

namespace cuda_emulator {

void run_grid(dim3 grid, unsigned threads, const std::function<void()>& kernel);
/// Waits for the other threads among the `width` that this one belongs to.
void barrier(unsigned width);
/// Offers `bits` to the warp, and returns what the thread `partner` of the block offered.
std::uint64_t exchange(std::uint64_t bits, unsigned partner);
/// A bit for each thread of the warp, set if it voted yes.
unsigned ballot(bool vote);
/// Waits for the block, and says whether any of its threads voted yes.
bool any_in_block(bool vote);

}  // namespace cuda_emulator

inline void __syncwarp() { cuda_emulator::barrier(32); }
inline void __syncthreads() { cuda_emulator::barrier(1024); }
inline int __syncthreads_or(bool vote) { return cuda_emulator::any_in_block(vote) ? 1 : 0; }

template <class T>
T __shfl_xor_sync(unsigned /*mask*/, T value, int lanes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = cuda_emulator::exchange(bits, threadIdx.x ^ static_cast<unsigned>(lanes));
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

inline unsigned __shfl_sync(unsigned /*mask*/, unsigned value, int lane) {
  const unsigned partner = threadIdx.x / 32 * 32 + static_cast<unsigned>(lane) % 32;
  return static_cast<unsigned>(cuda_emulator::exchange(value, partner));
}

inline unsigned __ballot_sync(unsigned /*mask*/, bool vote) { return cuda_emulator::ballot(vote); }
inline unsigned __popc(unsigned bits) { return static_cast<unsigned>(__builtin_popcount(bits)); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }

template <class T>
T __ldg(const T* place) {
  return *place;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i)
    result |= static_cast<unsigned>(bytes >> 8 * (selectors >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) >> shift % 32);
}

inline void atomicMax(unsigned* target, unsigned value) { *target = std::max(*target, value); }
template <class T>
T atomicAdd(T* target, std::type_identity_t<T> value) {
  return std::exchange(*target, *target + value);
}

inline void atomicOr(unsigned* target, unsigned value) { *target |= value; }
using std::isnan;

enum cudaError_t { cudaSuccess, cudaErrorInsufficientDriver, cudaErrorNoDevice };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
inline constexpr unsigned cudaStreamNonBlocking = 1;
inline constexpr unsigned cudaEventBlockingSync = 1;
inline constexpr unsigned cudaEventDisableTiming = 2;
using cudaStream_t = struct EmulatedStream*;
using cudaEvent_t = struct EmulatedEvent*;

struct cudaFuncAttributes {};

using cudaMemPool_t = struct EmulatedPool*;
enum { cudaMemAllocationTypePinned, cudaMemLocationTypeDevice };
enum { cudaMemPoolAttrReleaseThreshold, cudaMemPoolReuseAllowInternalDependencies };
enum cudaMemoryType { cudaMemoryTypeDevice, cudaMemoryTypeUnregistered };

struct cudaMemPoolProps {
  int allocType;
  struct {
    int type;
    int id;
  } location;
};

struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
};

struct cudaDeviceProp {
  const char* name = "emulated GPU";
  std::size_t totalGlobalMem = std::size_t{1} << 30;
  int major = 0;
  int minor = 0;
  int pciDomainID = 0;
  int pciBusID = 0;
  int pciDeviceID = 0;
};

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  cudaStream_t stream = nullptr;
};

/// For the calls that have nothing to do here.
struct NoOperation {
  template <class... Arguments>
  cudaError_t operator()(const Arguments&... /*arguments*/) const {
    return cudaSuccess;
  }
};

inline constexpr NoOperation cudaSetDevice, cudaDriverGetVersion, cudaGetDeviceProperties,
    cudaFuncGetAttributes, cudaStreamCreateWithFlags, cudaStreamDestroy, cudaStreamSynchronize,
    cudaStreamWaitEvent, cudaEventCreateWithFlags, cudaEventDestroy, cudaEventRecord,
    cudaEventSynchronize, cudaDeviceSynchronize, cudaMemPoolCreate, cudaMemPoolSetAttribute,
    cudaPointerGetAttributes;

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes);
cudaError_t cudaMalloc(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream = nullptr);
cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream);

inline constexpr auto cudaMallocHost = cudaMalloc;
inline constexpr auto cudaFreeHost = cudaFree;

inline cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t /*pool*/,
                                           cudaStream_t /*stream*/) {
  return cudaMalloc(memory, bytes);
}

inline cudaError_t cudaFreeAsync(void* memory, cudaStream_t /*stream*/) { return cudaFree(memory); }

inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind);
}

template <class Kernel, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, Kernel kernel,
                               const Arguments&... arguments) {
  cuda_emulator::run_grid(config->gridDim, config->blockDim.x, [&] { kernel(arguments...); });
  return cudaSuccess;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, performance-enum-size)
