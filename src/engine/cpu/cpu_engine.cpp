#include "engine/cpu/cpu_engine.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "engine/cpu/bin_pass.hpp"
#include "engine/cpu/fused_pass.hpp"
#include "engine/cpu/general_pass.hpp"

namespace ringfold {
namespace {

class CpuWorker final : public Worker {
 public:
  CpuWorker(const Reduction& reduction, const cpu::JobLayout& layout, const cpu::Kernels& kernels,
            cpu::StackSums& stack, const WorkerContext& context)
      : reduction_(reduction),
        layout_(layout),
        kernels_(kernels),
        stack_(stack),
        context_(context),
        sums_(reduction) {
    if (layout.fused) fused_.emplace(reduction, layout, kernels, stack, context.clock);
  }

  void integrate(Batch batch) override {
    sums_.reset(batch.frames.size());
    if (fused_) fused_->run(batch, sums_);
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      Frame& frame = batch.frames[i];
      if (frame.fault() != nullptr) continue;
      if (fused_ && std::holds_alternative<BitshuffleChunk>(frame.content)) continue;
      pixels_.resize(reduction_.frame_values() * pixel_bytes(batch.type));
      const bool loaded = load_pixels(frame, pixels_);
      context_.clock.charge(Stage::decoding);
      if (loaded) integrate_decoded(i, batch.type);
      context_.clock.charge(Stage::integrating);
    }
    context_.sink.accept(batch, sums_.view());
    context_.clock.charge(Stage::writing);
  }

 private:
  void integrate_decoded(std::size_t frame, PixelType type) {
    for (std::size_t i = 0; i < reduction_.patterns.size(); ++i) {
      const Pattern& pattern = reduction_.patterns[i];
      const cpu::PatternLayout& layout = layout_.patterns[i];
      sums_.suspects_of(frame) |=
          pattern.statistic.additive()
              ? cpu::sum_decoded_frame(pattern, layout.tiles, reduction_.invalid_pixels, type,
                                       pixels_, sums_.of(frame, i))
              : cpu::reduce_bins(reduction_, pattern.statistic, layout.bands, kernels_, type,
                                 pixels_, sums_.of(frame, i));
    }
    if (reduction_.stack_stats) stack_.add(type, pixels_, reduction_.invalid_pixels);
  }

  const Reduction& reduction_;
  const cpu::JobLayout& layout_;
  const cpu::Kernels& kernels_;
  cpu::StackSums& stack_;
  WorkerContext context_;
  std::optional<cpu::FusedPass> fused_;
  Bytes pixels_;
  SumsBuffer sums_;
};

class CpuEngine final : public Engine {
 public:
  CpuEngine(Reduction reduction, const cpu::Kernels& kernels, std::size_t threads)
      : reduction_(std::move(reduction)),
        kernels_(kernels),
        layout_(cpu::make_job_layout(reduction_, threads)),
        stack_(reduction_.stack_stats ? reduction_.shape().pixels() : 0) {}

  [[nodiscard]] std::size_t batch_frames() const override {
    return layout_.fused ? cpu::kLanes : cpu::kDecodedBatchFrames;
  }

  [[nodiscard]] std::unique_ptr<Worker> make_worker(const WorkerContext& context) const override {
    return std::make_unique<CpuWorker>(reduction_, layout_near(context.numa_node), kernels_, stack_,
                                       context);
  }

  [[nodiscard]] std::vector<PixelSums> take_stack_sums() override { return stack_.take(); }

 private:
  /// The first worker of each NUMA node makes the node's copy, which places its pages there.
  const cpu::JobLayout& layout_near(std::optional<std::size_t> numa_node) const {
    if (!numa_node) return layout_;
    const std::scoped_lock lock(copies_mutex_);
    return copies_.try_emplace(*numa_node, layout_).first->second;
  }

  Reduction reduction_;
  const cpu::Kernels& kernels_;
  cpu::JobLayout layout_;
  mutable cpu::StackSums stack_;
  mutable std::mutex copies_mutex_;
  mutable std::map<std::size_t, cpu::JobLayout> copies_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(Reduction reduction, const cpu::Kernels& kernels,
                                        std::size_t threads) {
  return std::make_unique<CpuEngine>(std::move(reduction), kernels, threads);
}

}  // namespace ringfold
