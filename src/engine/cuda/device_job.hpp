// What all the queues of a job share on the GPU.
#pragma once

#include <cstddef>
#include <mutex>
#include <variant>
#include <vector>

#include "engine/cuda/kernels.hpp"
#include "engine/cuda/resources.hpp"
#include "engine/gpu/backend.hpp"

namespace ringfold::cuda {

class DeviceJob {
 public:
  /// On the calling thread's current device. `reduction` outlives it.
  DeviceJob(const Reduction& reduction, const std::vector<gpu::PatternLayout>& layouts);

  [[nodiscard]] const Reduction& reduction() const { return reduction_; }
  /// For a batch of up to this many frames.
  [[nodiscard]] std::size_t scratch_floats(std::size_t frames) const;

  /// Enqueues all that follows the decoding. `sums` is as Sums::values.
  void enqueue(const DeviceFrames& frames, const gpu::Launch& launch, float* scratch, float* sums,
               cudaStream_t stream);

  /// Once every stream is idle.
  [[nodiscard]] std::vector<PixelSums> fetch_stack_sums() const;

 private:
  template <class T, class Allocator>
  const T* upload(const std::vector<T, Allocator>& array);
  DeviceTiles upload(const Pattern& pattern, const gpu::TileLayout& layout);
  DeviceBins upload(const Pattern& pattern, const BinMajorPlan& layout);

  const Reduction& reduction_;
  std::vector<DeviceArray<std::uint8_t>> arrays_;
  std::vector<std::variant<DeviceTiles, DeviceBins>> patterns_;
  std::size_t scratch_floats_per_frame_;

  /// The streams take turns at the stack's sums: each waits for the event of the one before.
  DeviceArray<PixelSums> stack_sums_;
  std::mutex stack_mutex_;
  Event stack_free_ = make_event();
};

}  // namespace ringfold::cuda
