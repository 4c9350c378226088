// A worker's CUDA resources: one stream for the link and one for the kernels, so that they overlap.
#pragma once

#include <cstddef>
#include <memory>

#include "engine/cuda/kernels.hpp"
#include "engine/cuda/resources.hpp"
#include "engine/gpu/backend.hpp"

namespace ringfold::cuda {

/// What a queue does with each batch once it is decoded.
class BatchWork {
 public:
  virtual ~BatchWork() = default;

  [[nodiscard]] virtual std::size_t frame_values() const = 0;
  [[nodiscard]] virtual std::size_t sums_per_frame() const = 0;
  /// For a batch of up to this many frames.
  [[nodiscard]] virtual std::size_t scratch_floats(std::size_t frames) const = 0;
  /// `sums` is as Sums::values.
  virtual void enqueue(DeviceFrames frames, const gpu::Launch& launch, float* scratch, float* sums,
                       cudaStream_t stream) = 0;
};

/// For the calling thread's current device.
std::unique_ptr<gpu::Queue> make_queue(BatchWork& work, std::size_t batch_frames,
                                       Waiting for_results);

}  // namespace ringfold::cuda
