#include "engine/gpu/gpu_engine.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "engine/gpu/ingredient_turns.hpp"
#include "engine/gpu/tuning.hpp"
#include "engine/gpu/uploader.hpp"

namespace ringfold {
namespace {

class GpuWorker final : public Worker {
 public:
  GpuWorker(const Reduction& reduction, std::unique_ptr<gpu::Queue> queue, std::size_t batch_frames,
            const WorkerContext& context)
      : reduction_(reduction),
        batch_frames_(batch_frames),
        context_(context),
        queue_(std::move(queue)),
        uploader_(*queue_, context.clock) {}

  void integrate(Batch batch) override {
    std::vector<gpu::IngredientTurn> turns;
    if (queue_->composes()) turns = gpu::plan_turns(batch, batch_frames_);
    queue_->launch(turns.empty() ? uploader_.upload(batch, reduction_.frame_values())
                                 : compose(turns, batch));
    context_.clock.charge(Stage::gpu);
    in_flight_.push_back(std::move(batch));
    if (in_flight_.size() == gpu::kBatchesInFlight) deliver_oldest();
  }

  void flush() override {
    while (!in_flight_.empty()) deliver_oldest();
  }

 private:
  /// Waits for every turn, so that the launch it returns leaves out the damaged composites.
  gpu::Launch compose(std::vector<gpu::IngredientTurn>& turns, Batch& composites) {
    static_assert(gpu::kBatchesInFlight == 2);
    const auto collect = [&](gpu::IngredientTurn& turn) {
      gpu::mark_undecodable(turn.batch, queue_->collect().flags);
      turn.pass_on_damage(composites);
    };
    for (std::size_t i = 0; i < turns.size(); ++i) {
      gpu::Launch launch = uploader_.upload(turns[i].batch, turns[i].ingredients.shape.pixels());
      launch.ingredients = turns[i].ingredients;
      queue_->launch(launch);
      if (i == 0) flush();
      if (i > 0) collect(turns[i - 1]);
      context_.clock.charge(Stage::gpu);
    }
    collect(turns.back());

    gpu::Launch launch;
    launch.type = composites.type;
    launch.limits = composites.limits;
    launch.frames = composites.frames.size();
    launch.takes_composites = true;
    for (std::size_t i = 0; i < launch.frames; ++i) {
      if (composites.frames[i].fault() == nullptr) launch.sent_frames |= std::uint64_t{1} << i;
    }
    queue_->begin(0);
    return launch;
  }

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
  std::size_t batch_frames_;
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
    return std::make_unique<GpuWorker>(reduction_, backend_->make_queue(batch_frames_),
                                       batch_frames_, context);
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
