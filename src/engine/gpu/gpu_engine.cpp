#include "engine/gpu/gpu_engine.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "engine/gpu/tuning.hpp"
#include "engine/gpu/uploader.hpp"

namespace ringfold {
namespace {

class GpuWorker final : public Worker {
 public:
  GpuWorker(const Reduction& reduction, std::unique_ptr<gpu::Queue> queue,
            const WorkerContext& context)
      : reduction_(reduction),
        context_(context),
        queue_(std::move(queue)),
        uploader_(*queue_, reduction.frame_values(), context.clock) {}

  void integrate(Batch batch) override {
    queue_->launch(uploader_.upload(batch));
    context_.clock.charge(Stage::gpu);
    in_flight_.push_back(std::move(batch));
    if (in_flight_.size() == gpu::kBatchesInFlight) deliver_oldest();
  }

  void flush() override {
    while (!in_flight_.empty()) deliver_oldest();
  }

 private:
  void deliver_oldest() {
    const gpu::BatchOutput output = queue_->collect();
    context_.clock.charge(Stage::gpu);
    Batch& batch = in_flight_.front();
    suspects_.clear();
    for (const gpu::FrameFlags flags : output.flags) suspects_.push_back(flags.suspects);
    gpu::mark_undecodable(batch, output.flags);
    context_.sink.accept(batch, {reduction_, output.sums, suspects_});
    in_flight_.pop_front();
    context_.clock.charge(Stage::writing);
  }

  const Reduction& reduction_;
  WorkerContext context_;
  std::unique_ptr<gpu::Queue> queue_;
  gpu::Uploader uploader_;
  std::deque<Batch> in_flight_;
  std::vector<std::uint32_t> suspects_;
};

class GpuEngine final : public Engine {
 public:
  GpuEngine(Reduction reduction, std::unique_ptr<gpu::Backend> backend, std::size_t threads)
      : reduction_(std::move(reduction)), backend_(std::move(backend)) {
    const auto layouts = gpu::make_pattern_layouts(reduction_, threads);
    backend_->load(reduction_, layouts);

    // Per frame, at worst: decoded and, in each batch in flight, uploaded as plain 32-bit pixels.
    const std::size_t frame_bytes =
        (1 + gpu::kBatchesInFlight) * reduction_.frame_values() * sizeof(std::uint32_t) +
        (gpu::scratch_floats_per_frame(reduction_, layouts) + reduction_.sums_per_frame()) *
            sizeof(float);
    const std::size_t frames_that_fit =
        std::max<std::size_t>(backend_->free_memory_bytes() / 4 * 3 / frame_bytes, 1);
    const std::size_t groups = std::min(gpu::kBatchPixels / reduction_.frame_values(),
                                        gpu::kBatchSums / reduction_.sums_per_frame()) /
                               gpu::kGroupFrames;
    batch_frames_ = std::min({std::max<std::size_t>(groups, 1) * gpu::kGroupFrames,
                              backend_->most_batch_frames(), frames_that_fit});
    most_workers_ = std::min(frames_that_fit / batch_frames_, gpu::kMostWorkers);
  }

  [[nodiscard]] std::size_t batch_frames() const override { return batch_frames_; }

  [[nodiscard]] std::size_t worker_count(std::size_t available) const override {
    return std::min(available, most_workers_);
  }

  [[nodiscard]] std::unique_ptr<Worker> make_worker(const WorkerContext& context) const override {
    return std::make_unique<GpuWorker>(reduction_, backend_->make_queue(batch_frames_), context);
  }

  [[nodiscard]] std::vector<PixelSums> take_stack_sums() override {
    return backend_->take_stack_sums();
  }

  [[nodiscard]] GpuStackSums* gpu_stack_sums() override { return backend_->gpu_stack_sums(); }

 private:
  Reduction reduction_;
  std::unique_ptr<gpu::Backend> backend_;
  std::size_t batch_frames_ = 0;
  std::size_t most_workers_ = 0;
};

}  // namespace

std::unique_ptr<Engine> make_gpu_engine(Reduction reduction, std::unique_ptr<gpu::Backend> backend,
                                        std::size_t threads) {
  return std::make_unique<GpuEngine>(std::move(reduction), std::move(backend), threads);
}

}  // namespace ringfold
