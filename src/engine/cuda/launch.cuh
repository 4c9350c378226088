// What the kernels share.
#pragma once

#include <cuda_runtime.h>

namespace ringfold::cuda {

inline constexpr unsigned kWarpThreads = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;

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
