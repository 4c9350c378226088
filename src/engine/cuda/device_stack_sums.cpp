#include "engine/cuda/device_stack_sums.hpp"

namespace ringfold::cuda {
namespace {

constexpr std::string_view kAction = "add up the stack";

}  // namespace

DeviceStackSums::DeviceStackSums(int device, std::uint32_t pixels)
    : device_(device), pixels_(pixels), sums_(allocate_on_device<PixelSums>(pixels)) {
  check(cudaMemsetAsync(sums_.get(), 0, size_bytes(), stream_.get()), kAction);
  check(cudaEventRecord(free_.get(), stream_.get()), kAction);
}

void DeviceStackSums::enqueue(const DeviceFrames& frames, const gpu::Launch& launch,
                              const InvalidPixels& invalid, cudaStream_t stream) {
  const std::scoped_lock lock(mutex_);
  check(cudaStreamWaitEvent(stream, free_.get(), 0), kAction);
  check(enqueue_stack_sums(frames, launch.sent_frames, launch.type, invalid, pixels_, sums_.get(),
                           stream),
        kAction);
  check(cudaEventRecord(free_.get(), stream), kAction);
}

std::vector<PixelSums> DeviceStackSums::take() {
  std::vector<PixelSums> sums(pixels_);
  give([&](void* memory, std::size_t bytes, void* /*stream*/) {
    check(cudaMemcpyAsync(sums.data(), memory, bytes, cudaMemcpyDeviceToHost, stream_.get()),
          kAction);
  });
  return sums;
}

void DeviceStackSums::give(const GpuTransfer& send) {
  const DeviceScope scope(device_);
  check(cudaStreamWaitEvent(stream_.get(), free_.get(), 0), kAction);
  send(sums_.get(), size_bytes(), stream_.get());
  check(cudaMemsetAsync(sums_.get(), 0, size_bytes(), stream_.get()), kAction);
  check(cudaStreamSynchronize(stream_.get()), kAction);
}

void DeviceStackSums::add(const GpuTransfer& receive) {
  const DeviceScope scope(device_);
  const DeviceArray<PixelSums> more = allocate_on_device<PixelSums>(pixels_);
  receive(more.get(), size_bytes(), stream_.get());
  check(cudaStreamWaitEvent(stream_.get(), free_.get(), 0), kAction);
  check(enqueue_stack_merge(more.get(), pixels_, sums_.get(), stream_.get()), kAction);
  check(cudaStreamSynchronize(stream_.get()), kAction);
}

}  // namespace ringfold::cuda
