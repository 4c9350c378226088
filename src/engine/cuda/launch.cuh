// What the kernels share.
#pragma once

#include <cuda_runtime.h>

#include "engine/gpu/device_data.hpp"
#include "engine/pixel_rule.hpp"
#include "platform/arithmetic.hpp"
#include "platform/pixel_type.hpp"

namespace ringfold::cuda {

inline constexpr unsigned kWarpThreads = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;

/// For a valid value.
template <class T>
__device__ __forceinline__ void note_suspicion(const PixelRule<T>& rule, T raw,
                                               gpu::FrameFlags& flags) {
  if (!rule.plausible.contains(raw) && (rule.suspicion(raw) & ~flags.suspects) != 0)
    atomicOr(&flags.suspects, rule.suspicion(raw));
}

inline dim3 blocks_for(std::size_t tasks, unsigned tasks_per_block) {
  return dim3(static_cast<unsigned>(divide_up(tasks, tasks_per_block)));
}

template <class... Parameters>
cudaError_t load(void (*kernel)(Parameters...)) {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, kernel);
}

/// Until one fails.
template <class Function>
cudaError_t for_each_pixel_type(Function function) {
  cudaError_t status = cudaSuccess;
  for (int type = 0; status == cudaSuccess && type <= static_cast<int>(PixelType::float64); ++type)
    status = visit_pixel_type(static_cast<PixelType>(type), function);
  return status;
}

/// A call, not the <<<>>> syntax, so that kernels also compile against the tests' emulator.
template <class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), dim3 grid, unsigned threads, cudaStream_t stream,
                   const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = grid;
  config.blockDim = dim3(threads);
  config.stream = stream;
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace ringfold::cuda
