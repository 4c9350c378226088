// Each pixel's sums over a stack, on a GPU.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "engine/cuda/kernels.hpp"
#include "engine/cuda/resources.hpp"
#include "engine/gpu/backend.hpp"

namespace ringfold::cuda {

class DeviceStackSums final : public GpuStackSums {
 public:
  /// `device` is the calling thread's current one.
  DeviceStackSums(int device, std::uint32_t pixels);

  /// From any of the workers' threads.
  void enqueue(const DeviceFrames& frames, const gpu::Launch& launch, const InvalidPixels& invalid,
               cudaStream_t stream);

  /// Leaves them at 0.
  [[nodiscard]] std::vector<PixelSums> take();
  void give(const GpuTransfer& send) override;
  void add(const GpuTransfer& receive) override;

 private:
  [[nodiscard]] std::size_t size_bytes() const { return pixels_ * sizeof(PixelSums); }

  int device_;
  std::uint32_t pixels_;
  DeviceArray<PixelSums> sums_;
  /// The streams take turns: each waits for the event of the one before.
  std::mutex mutex_;
  Event free_ = make_event();
  /// For the transfers, and the kernel that adds what arrives.
  Stream stream_ = make_stream();
};

}  // namespace ringfold::cuda
