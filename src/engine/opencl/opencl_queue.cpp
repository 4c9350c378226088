#include "engine/opencl/opencl_queue.hpp"

#include <algorithm>
#include <array>

#include "engine/opencl/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::opencl {
namespace {

/// Host memory that the device reaches without a copy on the way. It is mapped once.
class PinnedMemory {
 public:
  PinnedMemory(const Context& context, Commands& commands, std::size_t bytes)
      : commands_(commands),
        memory_(context.allocate(bytes, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR)),
        bytes_(static_cast<std::uint8_t*>(create("pin host memory", api().clEnqueueMapBuffer,
                                                 commands.handle(), memory_.get(), cl_bool{CL_TRUE},
                                                 cl_map_flags{CL_MAP_READ | CL_MAP_WRITE},
                                                 std::size_t{0}, bytes, 0U, nullptr, nullptr)),
               bytes) {}
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): only the first call of api() can throw.
  ~PinnedMemory() {
    api().clEnqueueUnmapMemObject(commands_.handle(), memory_.get(), bytes_.data(), 0, nullptr,
                                  nullptr);
    commands_.finish();
  }

  [[nodiscard]] ByteSpan part(std::size_t offset, std::size_t count) const {
    return bytes_.subspan(offset, count);
  }

 private:
  Commands& commands_;
  Memory memory_;
  ByteSpan bytes_;
};

/// Device memory whose size is only known once batches arrive.
class GrowingBuffer {
 public:
  /// Growing loses the content. Commands under way keep the old memory alive.
  cl_mem at_least(const Context& context, std::size_t bytes, std::size_t headroom_bytes = 0) {
    if (bytes > size_bytes_) {
      const std::size_t wanted =
          std::max(bytes, std::min(bytes + headroom_bytes, context.limits().buffer_bytes));
      memory_.reset();
      size_bytes_ = 0;
      memory_ = context.allocate(wanted);
      size_bytes_ = wanted;
    }
    return get();
  }

  [[nodiscard]] cl_mem get() const { return memory_.get(); }

 private:
  Memory memory_;
  std::size_t size_bytes_ = 0;
};

class OpenClQueue final : public gpu::Queue {
 public:
  OpenClQueue(const DeviceJob& job, std::size_t batch_frames)
      : job_(job),
        batch_frames_(batch_frames),
        link_(job.context),
        compute_(job.context),
        // Each batch's output starts on a cache line of its own.
        output_bytes_(round_up(flags_bytes(batch_frames) + sums_bytes(batch_frames), 64)),
        pinned_(job.context, link_, kRingBytes + gpu::kBatchesInFlight * output_bytes_),
        scratch_(job.context.allocate(job.scratch_bytes(batch_frames))),
        flags_(job.context.allocate(flags_bytes(batch_frames))),
        sums_(job.context.allocate(sums_bytes(batch_frames))) {}

  OpenClQueue(const OpenClQueue&) = delete;
  OpenClQueue& operator=(const OpenClQueue&) = delete;

  ~OpenClQueue() override {
    // After a failure, work that uses the pinned memory may still be under way.
    link_.finish();
    compute_.finish();
  }

  void begin(std::size_t most_upload_bytes) override {
    // Chunk sizes vary, and headroom saves growing for each new record.
    next_slot().upload.at_least(job_.context, most_upload_bytes, most_upload_bytes / 4);
    uploaded_bytes_ = 0;
  }

  ByteSpan next_piece() override {
    if (const Event& sent = piece_sent_.at(piece_)) wait_for(sent, "send frames", kPieceNapping);
    return current_piece();
  }

  void send_piece(std::size_t count) override {
    piece_sent_.at(piece_) =
        link_.write(next_slot().upload.get(), uploaded_bytes_, current_piece().first(count));
    link_.submit();
    uploaded_bytes_ += count;
    piece_ = (piece_ + 1) % gpu::kPiecesPerWorker;
  }

  [[nodiscard]] bool needs_plain_frames(PixelType type) const override {
    return job_.stack_sums && !is_counter(type);
  }

  void note_plain_frame(const Batch& batch, ByteView pixels) override {
    if (job_.stack_sums) job_.stack_sums->add_on_host(batch.type, batch.limits, pixels);
  }

  void launch(const gpu::Launch& launch) override {
    Slot& slot = next_slot();
    slot.frames = launch.frames;
    compute_.clear(flags_.get(), flags_bytes(launch.frames));
    compute_.follow(piece_sent_.at((piece_ + gpu::kPiecesPerWorker - 1) % gpu::kPiecesPerWorker));
    const DeviceBatch batch = decode(launch, slot.upload.get());
    for (const auto& pattern : job_.patterns) pattern->enqueue(batch, compute_);
    if (job_.stack_sums) job_.stack_sums->enqueue(launch.type, batch, launch.sent_frames, compute_);
    compute_.read(flags_.get(), host_flags(launched_, launch.frames));
    slot.finished = compute_.read(sums_.get(), host_sums(launched_, launch.frames));
    compute_.submit();
    ++launched_;
  }

  gpu::BatchOutput collect() override {
    const std::size_t batch = collected_++;
    const Slot& slot = slots_.at(batch % gpu::kBatchesInFlight);
    wait_for(slot.finished, "integrate");
    return {{reinterpret_cast<const float*>(host_sums(batch, slot.frames).data()),
             slot.frames * job_.reduction.sums_per_frame()},
            {reinterpret_cast<const gpu::FrameFlags*>(host_flags(batch, slot.frames).data()),
             slot.frames}};
  }

 private:
  static constexpr std::size_t kRingBytes = gpu::kPiecesPerWorker * gpu::kPieceBytes;

  struct Slot {
    GrowingBuffer upload;
    Event finished;
    std::size_t frames = 0;
  };

  static std::size_t flags_bytes(std::size_t frames) { return frames * sizeof(gpu::FrameFlags); }
  [[nodiscard]] std::size_t sums_bytes(std::size_t frames) const {
    return frames * job_.reduction.sums_per_frame() * sizeof(float);
  }
  [[nodiscard]] ByteSpan current_piece() const {
    return pinned_.part(piece_ * gpu::kPieceBytes, gpu::kPieceBytes);
  }
  [[nodiscard]] ByteSpan host_output(std::size_t batch) const {
    return pinned_.part(kRingBytes + batch % gpu::kBatchesInFlight * output_bytes_, output_bytes_);
  }
  [[nodiscard]] ByteSpan host_flags(std::size_t batch, std::size_t frames) const {
    return host_output(batch).first(flags_bytes(frames));
  }
  [[nodiscard]] ByteSpan host_sums(std::size_t batch, std::size_t frames) const {
    return host_output(batch).subspan(flags_bytes(batch_frames_), sums_bytes(frames));
  }
  Slot& next_slot() { return slots_.at(launched_ % gpu::kBatchesInFlight); }

  /// A frame that was not sent, or is damaged, keeps what the memory held. Nobody reads its sums.
  DeviceBatch decode(const gpu::Launch& launch, cl_mem upload) {
    const std::size_t frame_values = job_.reduction.frame_values();
    const FrameFormat format =
        make_frame_format(launch.type, job_.reduction.invalid_pixels.within(launch.limits),
                          launch.frames, frame_values);
    const std::size_t decoded_bytes = batch_frames_ * format.stride_bytes;
    const DeviceBatch batch{format, decoded_.at_least(job_.context, decoded_bytes), flags_.get(),
                            scratch_.get(), sums_.get()};
    for (const gpu::PlainFrame& plain : launch.plain_frames) {
      compute_.copy(upload, plain.upload_offset, batch.frames, plain.frame * format.stride_bytes,
                    frame_values * format.element_bytes);
    }
    if (launch.largest_block_bytes == 0) return batch;
    const bool on_chip = launch.largest_block_bytes <= kUsualBlockBytes;
    if (!on_chip) large_blocks_.at_least(job_.context, decoded_bytes);
    cl_program& program = on_chip ? on_chip_decoder_ : large_block_decoder_;
    if (program == nullptr) program = job_.programs.decoding(on_chip);
    compute_.run(compute_.kernel(program, "decode_blocks"),
                 {launch.most_blocks * job_.programs.lanes(), launch.frames}, upload,
                 cl_ulong{launch.tasks_offset}, cl_ulong{launch.block_table_offset},
                 static_cast<cl_uint>(frame_values), format.element_bytes, batch.frames,
                 format.stride_bytes, large_blocks_.get(), batch.flags);
    return batch;
  }

  const DeviceJob& job_;
  std::size_t batch_frames_;
  Commands link_;
  Commands compute_;
  cl_program on_chip_decoder_ = nullptr;
  cl_program large_block_decoder_ = nullptr;

  std::size_t output_bytes_;
  /// The ring of pieces, then each slot's flags and sums. Pinning is slow, so it is done once.
  PinnedMemory pinned_;
  std::array<Event, gpu::kPiecesPerWorker> piece_sent_;
  std::size_t piece_ = 0;
  std::size_t uploaded_bytes_ = 0;

  std::array<Slot, gpu::kBatchesInFlight> slots_;
  std::size_t launched_ = 0;
  std::size_t collected_ = 0;

  /// The compute queue runs one batch at a time, so the slots share these.
  GrowingBuffer decoded_;
  GrowingBuffer large_blocks_;
  Memory scratch_;
  Memory flags_;
  Memory sums_;
};

}  // namespace

std::size_t DeviceJob::scratch_bytes(std::size_t frames) const {
  std::size_t most = 0;
  for (const auto& pattern : patterns) most = std::max(most, pattern->scratch_floats(frames));
  return most * sizeof(float);
}

std::unique_ptr<gpu::Queue> make_queue(const DeviceJob& job, std::size_t batch_frames) {
  return std::make_unique<OpenClQueue>(job, batch_frames);
}

}  // namespace ringfold::opencl
