// What all the queues of a job share on the GPU.
#pragma once

#include <cstddef>
#include <memory>
#include <variant>
#include <vector>

#include "engine/cuda/cuda_queue.hpp"
#include "engine/cuda/device_stack_sums.hpp"
#include "engine/cuda/resources.hpp"
#include "engine/gpu/backend.hpp"

namespace ringfold::cuda {

class DeviceJob final : public BatchWork {
 public:
  /// `device` is the calling thread's current one. `reduction` outlives it.
  DeviceJob(int device, const Reduction& reduction, const std::vector<gpu::PatternLayout>& layouts);

  [[nodiscard]] std::size_t frame_values() const override { return reduction_.frame_values(); }
  [[nodiscard]] std::size_t sums_per_frame() const override { return reduction_.sums_per_frame(); }
  [[nodiscard]] std::size_t scratch_floats(std::size_t frames) const override;
  /// Frames without variances of their own get those that the reduction calls for.
  void enqueue(DeviceFrames frames, const gpu::Launch& launch, float* scratch, float* sums,
               cudaStream_t stream) override;

  /// Null unless the reduction asks for them.
  [[nodiscard]] DeviceStackSums* stack_sums() { return stack_sums_.get(); }

 private:
  template <class T, class Allocator>
  const T* upload(const std::vector<T, Allocator>& array);
  DevicePhotons upload_for_photons(const Pattern& pattern);
  DeviceTiles upload(const Pattern& pattern, const gpu::TileLayout& layout);
  DeviceBins upload(const Pattern& pattern, const BinMajorPlan& layout);

  const Reduction& reduction_;
  std::vector<DeviceArray<std::uint8_t>> arrays_;
  std::vector<std::variant<DeviceTiles, DeviceBins>> patterns_;
  std::size_t scratch_floats_per_frame_;
  const float* variance_image_ = nullptr;
  std::unique_ptr<DeviceStackSums> stack_sums_;
};

}  // namespace ringfold::cuda
