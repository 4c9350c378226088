#include "engine/cuda/cuda_queue.hpp"

#include <array>

#include "codec/bitshuffle.hpp"
#include "engine/gpu/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::cuda {
namespace {

class CudaQueue final : public gpu::Queue {
 public:
  CudaQueue(BatchWork& work, std::size_t batch_frames, Waiting for_results)
      : work_(work),
        batch_frames_(batch_frames),
        flags_bytes_(batch_frames * sizeof(gpu::FrameFlags)),
        pinned_(allocate_pinned<std::uint8_t>(kRingBytes +
                                              gpu::kBatchesInFlight * output_bytes(batch_frames))),
        scratch_(allocate_on_device<float>(work.scratch_floats(batch_frames))),
        output_(allocate_on_device<std::uint8_t>(output_bytes(batch_frames))) {
    for (Event& event : piece_sent_) event = make_event();
    for (Slot& slot : slots_) slot.finished = make_event(for_results);
  }

  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;

  ~CudaQueue() override {
    // After a failure, work that uses the buffers may still be under way.
    cudaStreamSynchronize(link_.get());
    cudaStreamSynchronize(compute_.get());
  }

  void begin(std::size_t most_upload_bytes) override {
    GrowingBuffer& upload = slots_.at(launched_ % gpu::kBatchesInFlight).upload;
    // Chunk sizes vary, and headroom saves growing for each new record.
    if (most_upload_bytes > upload.size_bytes())
      upload.at_least(most_upload_bytes / 4 * 5 + 4, link_.get());
    upload_end_ = upload.data();
  }

  ByteSpan next_piece() override {
    check(cudaEventSynchronize(piece_sent_.at(piece_).get()), "send frames");
    return {current_piece(), gpu::kPieceBytes};
  }

  void send_piece(std::size_t count) override {
    check(cudaMemcpyAsync(upload_end_, current_piece(), count, cudaMemcpyHostToDevice, link_.get()),
          "send frames");
    check(cudaEventRecord(piece_sent_.at(piece_).get(), link_.get()), "send frames");
    upload_end_ += count;
    piece_ = (piece_ + 1) % gpu::kPiecesPerWorker;
  }

  [[nodiscard]] bool composes() const override { return true; }

  void launch(const gpu::Launch& launch) override {
    constexpr std::string_view kAction = "start the kernels";
    const std::size_t index = launched_++ % gpu::kBatchesInFlight;
    Slot& slot = slots_.at(index);
    slot.frames = launch.frames;
    cudaStream_t stream = compute_.get();
    const std::size_t last_piece = (piece_ + gpu::kPiecesPerWorker - 1) % gpu::kPiecesPerWorker;
    check(cudaStreamWaitEvent(stream, piece_sent_.at(last_piece).get(), 0), kAction);
    check(cudaMemsetAsync(output_.get(), 0, flags_bytes_, stream), kAction);

    const bool has_sums = launch.ingredients.additions.empty();
    if (has_sums) {
      const DeviceFrames frames =
          launch.takes_composites
              ? frames_in(composites_, launch.frames, work_.frame_values(), PixelType::float32)
              : decode(launch, work_.frame_values(), slot.upload.data());
      work_.enqueue(frames, launch, scratch_.get(),
                    reinterpret_cast<float*>(output_.get() + flags_bytes_), stream);
    } else {
      add_ingredients(launch, slot.upload.data());
    }
    check(
        cudaMemcpyAsync(host_output(index), output_.get(),
                        output_bytes(has_sums ? launch.frames : 0), cudaMemcpyDeviceToHost, stream),
        kAction);
    check(cudaEventRecord(slot.finished.get(), stream), kAction);
  }

  gpu::BatchOutput collect() override {
    const std::size_t index = collected_++ % gpu::kBatchesInFlight;
    const Slot& slot = slots_.at(index);
    check(cudaEventSynchronize(slot.finished.get()), "integrate");
    const std::uint8_t* output = host_output(index);
    return {{reinterpret_cast<const float*>(output + flags_bytes_),
             slot.frames * work_.sums_per_frame()},
            {reinterpret_cast<const gpu::FrameFlags*>(output), slot.frames}};
  }

 private:
  static constexpr std::size_t kRingBytes = gpu::kPiecesPerWorker * gpu::kPieceBytes;

  struct Slot {
    GrowingBuffer upload;
    Event finished;
    std::size_t frames = 0;
  };

  /// The flags come first and the sums after them, so that one copy fetches both.
  [[nodiscard]] std::size_t output_bytes(std::size_t frames) const {
    return flags_bytes_ + frames * work_.sums_per_frame() * sizeof(float);
  }
  [[nodiscard]] std::uint8_t* current_piece() const {
    return pinned_.get() + piece_ * gpu::kPieceBytes;
  }
  [[nodiscard]] std::uint8_t* host_output(std::size_t slot) const {
    return pinned_.get() + kRingBytes + slot * output_bytes(batch_frames_);
  }

  /// The buffer gets room for a whole batch.
  DeviceFrames frames_in(GrowingBuffer& buffer, std::size_t count, std::size_t frame_pixels,
                         PixelType type) {
    constexpr std::size_t kFrameAlignment = 256;
    const std::size_t stride_bytes = round_up(frame_pixels * pixel_bytes(type), kFrameAlignment);
    return {buffer.at_least(batch_frames_ * stride_bytes, compute_.get()), stride_bytes,
            static_cast<std::uint32_t>(count), reinterpret_cast<gpu::FrameFlags*>(output_.get())};
  }

  void add_ingredients(const gpu::Launch& launch, const std::uint8_t* upload) {
    const auto& [shape, columns, additions] = launch.ingredients;
    const DeviceFrames all = decode(launch, shape.pixels(), upload);
    const DeviceFrames composites =
        frames_in(composites_, batch_frames_, work_.frame_values(), PixelType::float32);
    for (const gpu::Addition& addition : additions) {
      DeviceFrames own = all;
      own.pixels += addition.first_frame * all.stride_bytes;
      own.count = static_cast<std::uint32_t>(addition.frames);
      if (addition.goes_on) open_sums_.at_least(shape.pixels() * sizeof(double), compute_.get());
      auto* open_sums = reinterpret_cast<double*>(open_sums_.data());
      auto* composite = reinterpret_cast<float*>(composites.pixels +
                                                 addition.composite * composites.stride_bytes);
      const CompositeRows rows{
          static_cast<std::uint32_t>(shape.rows), static_cast<std::uint32_t>(shape.columns),
          static_cast<std::uint32_t>(columns),    addition.is_continued ? open_sums : nullptr,
          addition.goes_on ? open_sums : nullptr, composite + addition.first_row * columns};
      check(enqueue_addition(own, launch.type, addition.invalid_pixels, rows, compute_.get()),
            "start the kernels");
    }
  }

  DeviceFrames decode(const gpu::Launch& launch, std::size_t frame_pixels,
                      const std::uint8_t* upload) {
    cudaStream_t stream = compute_.get();
    const std::size_t frame_bytes = frame_pixels * pixel_bytes(launch.type);
    const DeviceFrames frames = frames_in(decoded_, launch.frames, frame_pixels, launch.type);

    for (const gpu::PlainFrame& plain : launch.plain_frames) {
      check(cudaMemcpyAsync(frames.pixels + plain.frame * frames.stride_bytes,
                            upload + plain.upload_offset, frame_bytes, cudaMemcpyDeviceToDevice,
                            stream),
            "copy a frame");
    }
    if (launch.largest_block_bytes == 0) return frames;
    if (launch.largest_block_bytes > kUsualBlockBytes)
      large_blocks_.at_least(decoded_.size_bytes(), stream);
    const DeviceChunks chunks{
        upload, reinterpret_cast<const gpu::ChunkTask*>(upload + launch.tasks_offset),
        reinterpret_cast<const std::uint32_t*>(upload + launch.block_table_offset),
        static_cast<std::uint32_t>(frame_pixels), large_blocks_.data()};
    check(enqueue_decode(chunks, pixel_bytes(launch.type), launch.most_blocks, frames, stream),
          "start decoding");
    return frames;
  }

  BatchWork& work_;
  std::size_t batch_frames_;
  std::size_t flags_bytes_;
  Stream link_ = make_stream();
  Stream compute_ = make_stream();

  /// The ring of pieces, then each slot's output. Pinning is slow, so it is done once.
  PinnedArray<std::uint8_t> pinned_;
  std::array<Event, gpu::kPiecesPerWorker> piece_sent_;
  std::size_t piece_ = 0;
  std::uint8_t* upload_end_ = nullptr;

  std::array<Slot, gpu::kBatchesInFlight> slots_;
  std::size_t launched_ = 0;
  std::size_t collected_ = 0;

  /// The compute stream runs one batch at a time, so the slots share these.
  GrowingBuffer decoded_;
  GrowingBuffer large_blocks_;
  GrowingBuffer composites_;
  /// This carries a sum from one Addition to the next.
  GrowingBuffer open_sums_;
  DeviceArray<float> scratch_;
  DeviceArray<std::uint8_t> output_;
};

}  // namespace

std::unique_ptr<gpu::Queue> make_queue(BatchWork& work, std::size_t batch_frames,
                                       Waiting for_results) {
  return std::make_unique<CudaQueue>(work, batch_frames, for_results);
}

}  // namespace ringfold::cuda
