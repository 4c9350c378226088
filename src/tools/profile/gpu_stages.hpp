// The link and the kernels of any GPU, each without the other and without the files.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "engine/gpu/backend.hpp"
#include "platform/machine/placement.hpp"
#include "tools/profile/rate.hpp"

namespace ringfold::profile {

/// So many queues keep one GPU, or its link, busy.
inline constexpr std::size_t kQueuesPerGpu = 4;

/// Both measurements use a queue for each seat, dealt out to the backends in turn.
class GpuStages {
 public:
  /// Loads the reduction, which outlives this.
  GpuStages(std::vector<std::unique_ptr<gpu::Backend>> backends, const Reduction& reduction,
            std::size_t batch_frames, std::vector<Seat> seats);

  /// Decodes and integrates batches that are on the GPU already, and fetches their sums.
  /// There is one for each seat.
  [[nodiscard]] Rate measure_kernels(const std::vector<Batch>& batches, double seconds) const;
  /// Sends pinned memory, in the pieces that a job uses.
  [[nodiscard]] Rate measure_link(double bytes_per_frame, double seconds) const;

 private:
  [[nodiscard]] std::shared_ptr<gpu::Queue> make_queue(std::size_t number) const;

  std::vector<std::unique_ptr<gpu::Backend>> backends_;
  const Reduction& reduction_;
  std::size_t batch_frames_;
  std::vector<Seat> seats_;
};

}  // namespace ringfold::profile
