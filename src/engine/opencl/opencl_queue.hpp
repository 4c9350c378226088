// A worker's OpenCL resources: one queue for the link and one for the kernels, so that they
// overlap.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "engine/gpu/backend.hpp"
#include "engine/opencl/device_pattern.hpp"
#include "engine/opencl/stack_sums.hpp"

namespace ringfold::opencl {

/// What all the queues of a job share.
struct DeviceJob {
  const Context& context;
  const Programs& programs;
  const Reduction& reduction;
  std::vector<std::unique_ptr<DevicePattern>> patterns;
  /// Null unless the reduction asks for them.
  std::unique_ptr<StackSums> stack_sums;

  /// For a batch of up to this many frames.
  [[nodiscard]] std::size_t scratch_bytes(std::size_t frames) const;
};

/// `job` outlives it.
std::unique_ptr<gpu::Queue> make_queue(const DeviceJob& job, std::size_t batch_frames);

}  // namespace ringfold::opencl
