#include "engine/cuda/resident_engine.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "engine/cuda/device_job.hpp"
#include "engine/cuda/stream_memory.hpp"
#include "engine/gpu/tuning.hpp"
#include "platform/interruption.hpp"

namespace ringfold::cuda {
namespace {

using gpu::kMostBatchFrames;

constexpr std::string_view kStart = "start the kernels";
constexpr std::size_t kFlagsBytes = kMostBatchFrames * sizeof(gpu::FrameFlags);

std::ptrdiff_t frame_stride(const FrameArray& array, std::size_t first) {
  return first + 1 < array.frames() ? array.frame(first + 1) - array.frame(first) : 0;
}

/// How many frames from `first` on lie evenly spaced, up to `most`.
std::size_t even_frames(const FrameArray& array, std::size_t first, std::size_t most) {
  std::size_t count = 1;
  while (count < most && frame_stride(array, first + count - 1) == frame_stride(array, first))
    ++count;
  return count;
}

/// Evenly spaced frames as the kernels read them: the caller's own, or a packed copy.
class PlainFrames {
 public:
  PlainFrames(const FrameArray& array, std::size_t first, std::size_t count, cudaMemPool_t pool,
              cudaStream_t stream)
      : frame_bytes_(array.shape().pixels() * pixel_bytes(array.type)),
        source_{array.frame(first),
                frame_stride(array, first),
                array.strides_bytes.end()[-2],
                array.strides_bytes.back(),
                static_cast<std::uint32_t>(count),
                static_cast<std::uint32_t>(array.shape().rows),
                static_cast<std::uint32_t>(array.shape().columns)},
        copy_(pool, array.plain() && source_.frame_stride_bytes >= 0 ? 0 : count * frame_bytes_,
              stream) {
    if (copy_.get() != nullptr)
      check(enqueue_packing(source_, pixel_bytes(array.type), copy_.get(), stream), kStart);
  }

  /// The summing kernels only read them.
  [[nodiscard]] std::uint8_t* pixels() const {
    return copy_.get() != nullptr ? copy_.get() : const_cast<std::uint8_t*>(source_.first);
  }
  [[nodiscard]] std::size_t stride_bytes() const {
    return copy_.get() != nullptr ? frame_bytes_
                                  : static_cast<std::size_t>(source_.frame_stride_bytes);
  }

 private:
  std::size_t frame_bytes_;
  StridedFrames source_;
  StreamArray<std::uint8_t> copy_;
};

/// Some frames of an array on the host, sent to the GPU.
class SentFrames {
 public:
  SentFrames(const FrameArray& array, std::size_t first, std::size_t count, cudaMemPool_t pool,
             cudaStream_t stream)
      : memory_(pool, count * array.shape().pixels() * pixel_bytes(array.type), stream) {
    const auto [rows, columns] = array.shape();
    const auto element = static_cast<std::ptrdiff_t>(pixel_bytes(array.type));
    const auto row_bytes = static_cast<std::ptrdiff_t>(columns) * element;
    const std::size_t frame_bytes = rows * columns * pixel_bytes(array.type);
    sent = {memory_.get(),
            array.type,
            false,
            {count, rows, columns},
            {static_cast<std::ptrdiff_t>(frame_bytes), row_bytes, element}};
    Bytes spare;
    for (std::size_t i = 0; i < count; ++i) {
      // From pageable memory, the call returns only once the bytes have been read.
      check(cudaMemcpyAsync(memory_.get() + i * frame_bytes, array.plain_frame(first + i, spare),
                            frame_bytes, cudaMemcpyHostToDevice, stream),
            "send frames");
    }
  }

  FrameArray sent;

 private:
  StreamArray<std::uint8_t> memory_;
};

class CudaResidentEngine final : public gpu::ResidentEngine {
 public:
  CudaResidentEngine(int device, cudaMemPool_t pool, Reduction reduction, Scaling scaling,
                     std::size_t threads)
      : device_(device),
        pool_(pool),
        reduction_(std::move(reduction)),
        bins_(reduction_.patterns.front().plan->bins),
        scaling_(scaling),
        flags_(allocate_on_device<gpu::FrameFlags>(kMostBatchFrames)),
        job_(device, reduction_, gpu::make_pattern_layouts(reduction_, threads)) {
    const Stream stream = make_stream();
    check(cudaMemsetAsync(flags_.get(), 0, kFlagsBytes, stream.get()), kStart);
    if (const std::span least = reduction_.patterns.front().least_variances(); !least.empty()) {
      least_variances_ = allocate_on_device<float>(least.size());
      check(cudaMemcpyAsync(least_variances_.get(), least.data(), least.size_bytes(),
                            cudaMemcpyHostToDevice, stream.get()),
            kStart);
    }
    check(cudaStreamSynchronize(stream.get()), kStart);
    const std::size_t group_bytes =
        (job_.scratch_floats(1) + gpu::kGroupFrames * job_.sums_per_frame()) * sizeof(float);
    batch_frames_ =
        std::clamp<std::size_t>(gpu::kResidentScratchBytes / group_bytes * gpu::kGroupFrames,
                                gpu::kGroupFrames, kMostBatchFrames);
  }

  CudaResidentEngine(const CudaResidentEngine&) = delete;
  CudaResidentEngine& operator=(const CudaResidentEngine&) = delete;

  ~CudaResidentEngine() override {
    // Kernels on the callers' streams may still be reading the plan.
    try {
      const DeviceScope scope(device_);
      cudaDeviceSynchronize();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): after a fork, nothing is under way.
    }
  }

  void enqueue(const ArrayTask& task, gpu::StreamHandle handle) const override {
    const DeviceScope scope(device_);
    enqueue_batches(task, flags_.get(), stream_of(handle));
  }

  [[nodiscard]] std::uint32_t run(const ArrayTask& task, gpu::StreamHandle handle) const override {
    const DeviceScope scope(device_);
    return watch(stream_of(handle),
                 [&](gpu::FrameFlags* flags) { enqueue_batches(task, flags, stream_of(handle)); });
  }

  [[nodiscard]] std::uint32_t integrate(const ArrayTask& task) const override {
    const DeviceScope scope(device_);
    const Stream stream = make_stream();
    return watch(stream.get(), [&](gpu::FrameFlags* flags) {
      for (std::size_t first = 0; first < task.frames.frames(); first += gpu::kGroupFrames) {
        check_interruption();
        integrate_host_frames(
            task, first, std::min<std::size_t>(gpu::kGroupFrames, task.frames.frames() - first),
            flags, stream.get());
      }
    });
  }

 private:
  /// Waits for what `work` puts on the stream, and returns the kSuspect bits of its frames.
  template <class Work>
  std::uint32_t watch(cudaStream_t stream, Work work) const {
    const StreamArray<gpu::FrameFlags> flags(pool_, kMostBatchFrames, stream);
    check(cudaMemsetAsync(flags.get(), 0, kFlagsBytes, stream), kStart);
    work(flags.get());
    std::array<gpu::FrameFlags, kMostBatchFrames> seen{};
    fetch(seen.data(), flags.get(), kMostBatchFrames, stream);
    std::uint32_t suspects = 0;
    for (const gpu::FrameFlags own : seen) suspects |= own.suspects;
    return suspects;
  }

  template <class T>
  static void fetch(T* to, const T* from, std::size_t count, cudaStream_t stream) {
    check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToHost, stream),
          "integrate");
    check(cudaStreamSynchronize(stream), "integrate");
  }

  void integrate_host_frames(const ArrayTask& task, std::size_t first, std::size_t count,
                             gpu::FrameFlags* flags, cudaStream_t stream) const {
    const SentFrames frames(task.frames, first, count, pool_, stream);
    std::optional<SentFrames> variances;
    if (task.variances) variances.emplace(*task.variances, first, count, pool_, stream);
    const auto wanted = [&](const float* target, std::size_t row) {
      return StreamArray<float>(pool_, target != nullptr ? count * row : 0, stream);
    };
    const std::size_t frame_sums = job_.sums_per_frame();
    const auto intensity = wanted(task.intensity, bins_);
    const auto errors = wanted(task.errors, bins_);
    const auto sums = wanted(task.sums, frame_sums);
    enqueue_batches({frames.sent, variances ? std::optional(variances->sent) : std::nullopt,
                     intensity.get(), errors.get(), sums.get(), task.limits},
                    flags, stream);
    const auto bring_back = [&](float* target, const StreamArray<float>& source, std::size_t row) {
      if (target != nullptr) fetch(target + first * row, source.get(), count * row, stream);
    };
    bring_back(task.intensity, intensity, bins_);
    bring_back(task.errors, errors, bins_);
    bring_back(task.sums, sums, frame_sums);
  }

  void enqueue_batches(const ArrayTask& task, gpu::FrameFlags* flags, cudaStream_t stream) const {
    const std::size_t total = task.frames.frames();
    const std::size_t frame_sums = job_.sums_per_frame();
    const bool in_place = task.frames.plain() && (!task.variances || task.variances->plain());
    const std::size_t most =
        std::min<std::size_t>(in_place ? batch_frames_ : gpu::kGroupFrames, total);
    const StreamArray<float> scratch(pool_, job_.scratch_floats(most), stream);
    const StreamArray<float> own_sums(pool_, task.sums == nullptr ? most * frame_sums : 0, stream);
    for (std::size_t first = 0, count = 0; first < total; first += count) {
      count = even_frames(task.frames, first, std::min(most, total - first));
      std::optional<PlainFrames> variances;
      if (task.variances) {
        count = even_frames(*task.variances, first, count);
        variances.emplace(*task.variances, first, count, pool_, stream);
      }
      const PlainFrames plain(task.frames, first, count, pool_, stream);
      const DeviceFrames frames{plain.pixels(),
                                plain.stride_bytes(),
                                static_cast<std::uint32_t>(count),
                                flags,
                                variances ? variances->pixels() : nullptr,
                                variances ? variances->stride_bytes() : 0};
      gpu::Launch launch;
      launch.type = task.frames.type;
      launch.limits = task.limits;
      float* sums = task.sums != nullptr ? task.sums + first * frame_sums : own_sums.get();
      job_.enqueue(frames, launch, scratch.get(), sums, stream);
      const auto row = [&](float* rows) {
        return rows != nullptr ? rows + first * bins_ : nullptr;
      };
      check(enqueue_scaling({sums, frame_sums}, frames.count, static_cast<std::uint32_t>(bins_),
                            least_variances_.get(), scaling_, row(task.intensity), row(task.errors),
                            stream),
            kStart);
    }
  }

  int device_;
  cudaMemPool_t pool_;
  Reduction reduction_;
  std::size_t bins_;
  Scaling scaling_;
  DeviceArray<float> least_variances_;
  /// What `enqueue` lets the kernels write their flags to. Nothing reads it.
  DeviceArray<gpu::FrameFlags> flags_;
  /// Without stack sums, enqueueing changes nothing in it.
  mutable DeviceJob job_;
  std::size_t batch_frames_ = 0;
};

}  // namespace

std::unique_ptr<gpu::ResidentEngine> make_resident_engine(int device, cudaMemPool_t pool,
                                                          Reduction reduction, Scaling scaling,
                                                          std::size_t threads) {
  return std::make_unique<CudaResidentEngine>(device, pool, std::move(reduction), scaling, threads);
}

}  // namespace ringfold::cuda
