#include "engine/cpu/cpu_engine.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "engine/cpu/fused_pass.hpp"
#include "engine/cpu/general_pass.hpp"

namespace ringfold {
namespace {

class CpuWorker final : public Worker {
 public:
  CpuWorker(const Reduction& reduction, const cpu::TileLayout& tiles,
            const cpu::BinConstants& constants, const cpu::Kernels& kernels,
            const WorkerContext& context)
      : reduction_(reduction),
        tiles_(tiles),
        context_(context),
        fused_(reduction, tiles, constants, kernels, context.clock) {}

  void integrate(Batch batch) override {
    sums_.reset(batch.frames.size(), reduction_.plan->bins);
    fused_.run(batch, sums_);
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      if (!std::holds_alternative<PixelLoader>(batch.frames[i].content)) continue;
      pixels_.resize(reduction_.plan->shape.pixels() * pixel_bytes(batch.type));
      const bool loaded = load_pixels(batch.frames[i], pixels_);
      context_.clock.charge(Stage::decoding);
      if (loaded)
        sums_.suspects_of(i) =
            cpu::add_decoded_frame(reduction_, tiles_, batch.type, pixels_, sums_.of(i));
      context_.clock.charge(Stage::integrating);
    }
    context_.sink.accept(batch, sums_.view());
    context_.clock.charge(Stage::writing);
  }

 private:
  const Reduction& reduction_;
  const cpu::TileLayout& tiles_;
  WorkerContext context_;
  cpu::FusedPass fused_;
  Bytes pixels_;
  SumsBuffer sums_;
};

class CpuEngine final : public Engine {
 public:
  CpuEngine(Reduction reduction, const cpu::Kernels& kernels, std::size_t threads)
      : reduction_(std::move(reduction)),
        kernels_(kernels),
        constants_(*reduction_.plan, threads),
        tiles_(cpu::make_tile_layout(*reduction_.plan, threads)) {}

  [[nodiscard]] std::size_t batch_frames() const override { return cpu::kLanes; }

  [[nodiscard]] std::unique_ptr<Worker> make_worker(const WorkerContext& context) const override {
    return std::make_unique<CpuWorker>(reduction_, tiles_near(context.numa_node), constants_,
                                       kernels_, context);
  }

 private:
  /// The first worker of each NUMA node makes the node's copy, which places its pages there.
  const cpu::TileLayout& tiles_near(std::optional<std::size_t> numa_node) const {
    if (!numa_node) return tiles_;
    const std::scoped_lock lock(copies_mutex_);
    return copies_.try_emplace(*numa_node, tiles_).first->second;
  }

  Reduction reduction_;
  const cpu::Kernels& kernels_;
  cpu::BinConstants constants_;
  cpu::TileLayout tiles_;
  mutable std::mutex copies_mutex_;
  mutable std::map<std::size_t, cpu::TileLayout> copies_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(Reduction reduction, const cpu::Kernels& kernels,
                                        std::size_t threads) {
  return std::make_unique<CpuEngine>(std::move(reduction), kernels, threads);
}

}  // namespace ringfold
