// What all the queues of a job share on the GPU.
#pragma once

#include <cstddef>
#include <mutex>
#include <variant>
#include <vector>

#include "engine/cuda/cuda_queue.hpp"
#include "engine/cuda/resources.hpp"
#include "engine/gpu/backend.hpp"

namespace ringfold::cuda {

class DeviceJob final : public BatchWork {
 public:
  /// On the calling thread's current device. `reduction` outlives it.
  DeviceJob(const Reduction& reduction, const std::vector<gpu::PatternLayout>& layouts);

  [[nodiscard]] std::size_t frame_values() const override { return reduction_.frame_values(); }
  [[nodiscard]] std::size_t sums_per_frame() const override { return reduction_.sums_per_frame(); }
  [[nodiscard]] std::size_t scratch_floats(std::size_t frames) const override;
  /// Frames without variances of their own get those that the reduction calls for.
  void enqueue(DeviceFrames frames, const gpu::Launch& launch, float* scratch, float* sums,
               cudaStream_t stream) override;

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
  const float* variance_image_ = nullptr;

  /// The streams take turns at the stack's sums: each waits for the event of the one before.
  DeviceArray<PixelSums> stack_sums_;
  std::mutex stack_mutex_;
  Event stack_free_ = make_event();
};

}  // namespace ringfold::cuda
