// gpu::ArrayDevice for CUDA.
#include <map>
#include <mutex>
#include <utility>

#include "engine/cuda/cuda_backend.hpp"
#include "engine/cuda/cuda_queue.hpp"
#include "engine/cuda/resident_engine.hpp"
#include "engine/cuda/stream_memory.hpp"
#include "engine/gpu/tuning.hpp"
#include "engine/gpu/uploader.hpp"

namespace ringfold::cuda {
namespace {

/// The kernel writes whole vectors, so frames are decoded at an aligned stride and then moved.
class CudaDecoder final : public gpu::Decoder, private BatchWork {
 public:
  CudaDecoder(int device, std::size_t frame_pixels, std::size_t batch_frames)
      : device_(device),
        frame_pixels_(frame_pixels),
        queue_(make_queue(*this, batch_frames, Waiting::spinning)),
        uploader_(*queue_, clock_) {}

  void decode(Batch& batch, std::uint8_t* target) override {
    const DeviceScope scope(device_);
    target_ = target;
    queue_->launch(uploader_.upload(batch, frame_values()));
    gpu::mark_undecodable(batch, queue_->collect().flags);
  }

 private:
  [[nodiscard]] std::size_t frame_values() const override { return frame_pixels_; }
  [[nodiscard]] std::size_t sums_per_frame() const override { return 0; }
  [[nodiscard]] std::size_t scratch_floats(std::size_t /*frames*/) const override { return 0; }

  void enqueue(DeviceFrames frames, const gpu::Launch& launch, float* /*scratch*/, float* /*sums*/,
               cudaStream_t stream) override {
    const std::size_t frame_bytes = frame_pixels_ * pixel_bytes(launch.type);
    for (std::size_t i = 0; i < frames.count; ++i) {
      check(cudaMemcpyAsync(target_ + i * frame_bytes, frames.pixels + i * frames.stride_bytes,
                            frame_bytes, cudaMemcpyDeviceToDevice, stream),
            "copy a frame");
    }
  }

  int device_;
  std::size_t frame_pixels_;
  StageClock clock_;
  std::unique_ptr<gpu::Queue> queue_;
  gpu::Uploader uploader_;
  std::uint8_t* target_ = nullptr;
};

/// The default pool is left alone: its settings are the caller's.
cudaMemPool_t make_pool(int device) {
  constexpr std::string_view kAction = "create a memory pool";
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), kAction);
  std::uint64_t kept_bytes = gpu::kKeptPoolBytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes), kAction);
  // Otherwise one stream may be made to wait for another, only to reuse its memory.
  int allowed = 0;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &allowed),
        kAction);
  return pool;
}

void order_streams(cudaStream_t earlier, cudaStream_t later) {
  const Event event = make_event();
  check(cudaEventRecord(event.get(), earlier), "order two streams");
  check(cudaStreamWaitEvent(later, event.get(), 0), "order two streams");
}

class CudaArrayDevice final : public gpu::ArrayDevice {
 public:
  /// `device` is the current one.
  explicit CudaArrayDevice(int device) : device_(device), pool_(make_pool(device)) {
    for (const auto load : {probe_kernels, load_tile_kernels, load_bin_kernels, load_array_kernels})
      check(load(), "load the kernels");
  }

  [[nodiscard]] void* allocate(std::size_t bytes,
                               std::optional<gpu::StreamHandle> stream) override {
    const DeviceScope scope(device_);
    if (stream) return allocate_on_stream(pool_, bytes, stream_of(*stream));
    void* memory = allocate_on_stream(pool_, bytes, prompt_.get());
    check(cudaStreamSynchronize(prompt_.get()), "allocate GPU memory");
    return memory;
  }

  void release(void* memory, std::optional<std::span<const gpu::StreamHandle>> users) override {
    const DeviceScope scope(device_);
    if (!users) check(cudaDeviceSynchronize(), "free GPU memory");
    for (const gpu::StreamHandle user : users.value_or(std::span<const gpu::StreamHandle>()))
      order_streams(stream_of(user), freeing_.get());
    check(cudaFreeAsync(memory, freeing_.get()), "free GPU memory");
  }

  void order(gpu::StreamHandle earlier, gpu::StreamHandle later) override {
    const DeviceScope scope(device_);
    if (earlier != later) order_streams(stream_of(earlier), stream_of(later));
  }

  void wait_for(gpu::StreamHandle stream) override {
    const DeviceScope scope(device_);
    check(cudaStreamSynchronize(stream_of(stream)), "wait for a stream");
  }

  void fetch(const void* memory, ByteSpan bytes, std::optional<gpu::StreamHandle> stream) override {
    const DeviceScope scope(device_);
    cudaStream_t used = stream ? stream_of(*stream) : prompt_.get();
    check(cudaMemcpyAsync(bytes.data(), memory, bytes.size(), cudaMemcpyDeviceToHost, used),
          "fetch an array");
    check(cudaStreamSynchronize(used), "fetch an array");
  }

  [[nodiscard]] std::unique_ptr<gpu::ResidentEngine> make_engine(Reduction reduction,
                                                                 Scaling scaling,
                                                                 std::size_t threads) override {
    const DeviceScope scope(device_);
    return make_resident_engine(device_, pool_, std::move(reduction), scaling, threads);
  }

  [[nodiscard]] std::unique_ptr<gpu::Decoder> make_decoder(std::size_t frame_pixels,
                                                           std::size_t batch_frames) override {
    const DeviceScope scope(device_);
    return std::make_unique<CudaDecoder>(device_, frame_pixels, batch_frames);
  }

 private:
  int device_;
  cudaMemPool_t pool_;
  /// Never waits for a caller's stream, as `freeing_` does.
  Stream prompt_ = make_stream();
  Stream freeing_ = make_stream();
};

}  // namespace

gpu::ArrayDevice& array_device(int device) {
  // Never destroyed: at exit, arrays may outlive anything static, and the driver may be gone.
  static auto& devices = *new std::map<int, CudaArrayDevice>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const DeviceScope scope(device);
  return devices.try_emplace(device, device).first->second;
}

int device_holding(const void* memory) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, memory), "locate an array");
  if (attributes.type == cudaMemoryTypeUnregistered) fail("the array's memory is not a GPU's");
  return attributes.device;
}

}  // namespace ringfold::cuda
