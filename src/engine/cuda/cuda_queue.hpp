// A worker's CUDA resources: one stream for the link and one for the kernels, so that they overlap.
#pragma once

#include <cstddef>
#include <memory>

#include "engine/cuda/device_job.hpp"
#include "engine/gpu/backend.hpp"

namespace ringfold::cuda {

/// For the calling thread's current device.
std::unique_ptr<gpu::Queue> make_queue(DeviceJob& job, std::size_t batch_frames);

}  // namespace ringfold::cuda
