#include "engine/cpu/cpu_engine.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <utility>

#include "engine/cpu/decoded_pass.hpp"
#include "engine/cpu/fused_pass.hpp"
#include "engine/cpu/parted_engine.hpp"
#include "platform/machine/cgroup.hpp"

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
  /// `fused` is null if the reduction cannot fuse. `memory_bytes` bounds the frames that it holds.
  CpuWorker(const Reduction& reduction, const cpu::FusedLayout* fused,
            const PlacedLayout<DecodedPasses>& decoded, const cpu::Kernels& kernels,
            cpu::StackSums& stack, std::size_t memory_bytes, const WorkerContext& context)
      : reduction_(reduction),
        decoded_(decoded),
        stack_(stack),
        memory_bytes_(memory_bytes),
        context_(context),
        sums_(reduction) {
    if (fused != nullptr) fused_.emplace(reduction, *fused, kernels, stack, context.clock);
  }

  void integrate(Batch batch) override {
    sums_.reset(batch.frames.size());
    cpu::FrameBits streamed;
    cpu::FrameBits whole;
    cpu::FrameBits alone;
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      const Frame& frame = batch.frames[i];
      if (frame.fault() != nullptr) continue;
      // A batch has few frames that are in memory already, too few to repay a sweep.
      const auto* loader = std::get_if<PixelLoader>(&frame.content);
      const bool is_held = loader != nullptr && loader->held_bytes > 0;
      (!fused_ || is_held ? alone : stream_of(frame) ? streamed : whole).set(i);
    }
    fuse(batch, streamed);
    while (whole.any()) fuse(batch, load_some(batch, whole));
    complete(batch, alone, {});
    context_.sink.accept(batch, sums_.view());
    context_.clock.charge(Stage::writing);
  }

  [[nodiscard]] bool needs_read_ahead() const override { return true; }

 private:
  [[nodiscard]] std::size_t frame_bytes(const Batch& batch) const {
    return reduction_.frame_values() * pixel_bytes(batch.type);
  }

  /// Takes some frames out of `rest`, and gives them streams over their pixels.
  cpu::FrameBits load_some(Batch& batch, cpu::FrameBits& rest) {
    const std::size_t bytes = frame_bytes(batch);
    const std::size_t wanted = std::max(cpu::kWholeFramesBytes / bytes, cpu::kLeastWholeFrames);
    const std::size_t most = std::clamp<std::size_t>(memory_bytes_ / bytes, 1, wanted);
    cpu::FrameBits loaded;
    for (std::size_t i = 0; i < batch.frames.size() && loaded.count() < most; ++i) {
      if (!rest[i]) continue;
      rest.reset(i);
      Bytes& room = whole_frames_.at(loaded.count());
      room.resize(bytes);
      loaded[i] = hold_pixels(batch.frames[i], room);
    }
    context_.clock.charge(Stage::decoding);
    return loaded;
  }

  void fuse(Batch& batch, cpu::FrameBits chosen) {
    if (fused_ && chosen.any()) complete(batch, chosen, fused_->run(batch, chosen, sums_));
  }

  /// Does frame by frame whatever the lanes have not done.
  void complete(Batch& batch, cpu::FrameBits chosen, const cpu::FusedFrames& done) {
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      Frame& frame = batch.frames[i];
      const bool lacks_stack = reduction_.stack_stats && !done.in_stack[i];
      if (!chosen[i] || frame.fault() != nullptr || (done.in_patterns[i] && !lacks_stack)) continue;
      pixels_.resize(frame_bytes(batch));
      const bool loaded = load_pixels(frame, pixels_);
      context_.clock.charge(Stage::decoding);
      if (!loaded) continue;
      const InvalidPixels invalid = reduction_.invalid_pixels.within(batch.limits);
      if (!done.in_patterns[i]) integrate_decoded(i, batch.type, invalid);
      if (lacks_stack) stack_.add(batch.type, pixels_, invalid);
      context_.clock.charge(Stage::integrating);
    }
  }

  void integrate_decoded(std::size_t frame, PixelType type, const InvalidPixels& invalid) {
    const DecodedPasses& passes = decoded_.near(context_.numa_node);
    for (std::size_t i = 0; i < passes.size(); ++i) {
      const cpu::DecodedFrame decoded{pixels_.data(), reduction_.variance_of(pixels_),
                                      sums_.of(frame, i)};
      sums_.suspects_of(frame) |= passes[i].run({&decoded, 1}, type, invalid, 1);
    }
  }

  const Reduction& reduction_;
  const PlacedLayout<DecodedPasses>& decoded_;
  cpu::StackSums& stack_;
  std::size_t memory_bytes_;
  WorkerContext context_;
  std::optional<cpu::FusedPass> fused_;
  std::array<Bytes, cpu::kLanes> whole_frames_;
  Bytes pixels_;
  SumsBuffer sums_;
};

class CpuEngine final : public Engine {
 public:
  /// It is one of `engines`, which share the memory.
  CpuEngine(Reduction reduction, const cpu::Kernels& kernels, std::size_t threads,
            std::size_t engines)
      : reduction_(std::move(reduction)),
        kernels_(kernels),
        threads_(threads),
        memory_bytes_(static_cast<std::size_t>(usable_memory_bytes()) / engines),
        fuses_(cpu::can_fuse(reduction_)),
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

  /// Workers that keep pixels may take half of the memory, even if their frames are floats.
  [[nodiscard]] std::size_t worker_count(std::size_t available) const override {
    const std::size_t slots = fuses_ ? fused_.near(std::nullopt).kept.slots() : 0;
    if (slots == 0) return available;
    return std::clamp<std::size_t>(memory_bytes_ / 2 / (slots * cpu::kLanes * sizeof(float)), 1,
                                   available);
  }

  /// Whole frames may take a quarter.
  [[nodiscard]] std::unique_ptr<Worker> make_worker(const WorkerContext& context) const override {
    return std::make_unique<CpuWorker>(reduction_,
                                       fuses_ ? &fused_.near(context.numa_node) : nullptr, decoded_,
                                       kernels_, stack_, memory_bytes_ / 4 / threads_, context);
  }

  [[nodiscard]] std::vector<PixelSums> take_stack_sums() override { return stack_.take(); }

 private:
  Reduction reduction_;
  const cpu::Kernels& kernels_;
  std::size_t threads_;
  std::size_t memory_bytes_;
  bool fuses_;
  PlacedLayout<cpu::FusedLayout> fused_;
  PlacedLayout<DecodedPasses> decoded_;
  mutable cpu::StackSums stack_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(Reduction reduction, const cpu::Kernels& kernels,
                                        std::size_t threads) {
  const std::size_t parts = can_part(reduction) ? reduction.parts.size() : 1;
  const auto make = [&](Reduction own) -> std::unique_ptr<Engine> {
    return std::make_unique<CpuEngine>(std::move(own), kernels, threads, parts);
  };
  return can_part(reduction) ? make_parted_engine(std::move(reduction), make)
                             : make(std::move(reduction));
}

}  // namespace ringfold
