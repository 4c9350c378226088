#include "engine/cpu/cpu_engine.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "engine/cpu/decoded_pass.hpp"
#include "engine/cpu/fused_pass.hpp"

namespace ringfold {
namespace {

/// A layout that is made when it is first needed, and copied to each NUMA node that uses it.
template <class Layout>
class PlacedLayout {
 public:
  explicit PlacedLayout(std::function<Layout()> make) : make_(std::move(make)) {}

  /// The first worker of each node makes the node's copy, which places its pages there.
  const Layout& near(std::optional<std::size_t> numa_node) const {
    const std::scoped_lock lock(mutex_);
    if (!original_) original_.emplace(make_());
    return numa_node ? copies_.try_emplace(*numa_node, *original_).first->second : *original_;
  }

 private:
  std::function<Layout()> make_;
  mutable std::mutex mutex_;
  mutable std::optional<Layout> original_;
  mutable std::map<std::size_t, Layout> copies_;
};

using DecodedPasses = std::vector<cpu::DecodedPass>;

class CpuWorker final : public Worker {
 public:
  /// `fused` is null if some pattern needs whole frames.
  CpuWorker(const Reduction& reduction, const cpu::FusedLayout* fused,
            const PlacedLayout<DecodedPasses>& decoded, const cpu::Kernels& kernels,
            cpu::StackSums& stack, const WorkerContext& context)
      : reduction_(reduction),
        decoded_(decoded),
        stack_(stack),
        context_(context),
        sums_(reduction) {
    if (fused != nullptr) fused_.emplace(reduction, *fused, kernels, stack, context.clock);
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
      if (loaded) integrate_decoded(i, batch);
      context_.clock.charge(Stage::integrating);
    }
    context_.sink.accept(batch, sums_.view());
    context_.clock.charge(Stage::writing);
  }

  [[nodiscard]] bool needs_read_ahead() const override { return true; }

 private:
  void integrate_decoded(std::size_t frame, const Batch& batch) {
    const InvalidPixels invalid = reduction_.invalid_pixels.within(batch.limits);
    const DecodedPasses& passes = decoded_.near(context_.numa_node);
    for (std::size_t i = 0; i < passes.size(); ++i) {
      const cpu::DecodedFrame decoded{pixels_.data(), reduction_.variance_of(pixels_),
                                      sums_.of(frame, i)};
      sums_.suspects_of(frame) |= passes[i].run({&decoded, 1}, batch.type, invalid, 1);
    }
    if (reduction_.stack_stats) stack_.add(batch.type, pixels_, invalid);
  }

  const Reduction& reduction_;
  const PlacedLayout<DecodedPasses>& decoded_;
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
        fuses_(std::ranges::all_of(reduction_.patterns, &Statistic::additive, &Pattern::statistic)),
        fused_([this, threads] { return cpu::FusedLayout(reduction_, threads); }),
        decoded_([this, threads] {
          DecodedPasses passes;
          for (const Pattern& pattern : reduction_.patterns)
            passes.emplace_back(pattern, kernels_, threads);
          return passes;
        }),
        stack_(reduction_.stack_stats ? reduction_.shape().pixels() : 0) {
    // Here, where no thread is pinned yet. Most jobs that fuse never meet a decoded frame.
    if (fuses_) {
      fused_.near(std::nullopt);
    } else {
      decoded_.near(std::nullopt);
    }
  }

  [[nodiscard]] std::size_t batch_frames() const override {
    return fuses_ ? cpu::kLanes : cpu::kDecodedBatchFrames;
  }

  [[nodiscard]] std::unique_ptr<Worker> make_worker(const WorkerContext& context) const override {
    return std::make_unique<CpuWorker>(reduction_,
                                       fuses_ ? &fused_.near(context.numa_node) : nullptr, decoded_,
                                       kernels_, stack_, context);
  }

  [[nodiscard]] std::vector<PixelSums> take_stack_sums() override { return stack_.take(); }

 private:
  Reduction reduction_;
  const cpu::Kernels& kernels_;
  bool fuses_;
  PlacedLayout<cpu::FusedLayout> fused_;
  PlacedLayout<DecodedPasses> decoded_;
  mutable cpu::StackSums stack_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(Reduction reduction, const cpu::Kernels& kernels,
                                        std::size_t threads) {
  return std::make_unique<CpuEngine>(std::move(reduction), kernels, threads);
}

}  // namespace ringfold
