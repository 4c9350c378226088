// Integrates a caller's arrays on the caller's stream.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>

#include "engine/gpu/array_device.hpp"

namespace ringfold::cuda {

/// `device` is the current one, and `pool` is its own.
std::unique_ptr<gpu::ResidentEngine> make_resident_engine(int device, cudaMemPool_t pool,
                                                          Reduction reduction, Scaling scaling,
                                                          std::size_t threads);

}  // namespace ringfold::cuda
