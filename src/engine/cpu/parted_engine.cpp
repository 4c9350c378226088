#include "engine/cpu/parted_engine.hpp"

#include <algorithm>
#include <utility>

#include "engine/composition.hpp"

namespace ringfold {
namespace {

/// This has only what an engine reads.
Plan plan_of_part(const Plan& whole, std::size_t first_row, Shape shape) {
  Plan part;
  part.shape = shape;
  part.bins = whole.bins;
  // The columns that pad a narrow part have no entries, so the part's own follow each other.
  const std::size_t first_pixel = first_row * whole.shape.columns;
  const std::uint32_t first_entry = whole.first_entry[first_pixel];
  const std::uint32_t end_entry = whole.first_entry[first_pixel + shape.rows * whole.shape.columns];
  part.entries.assign(whole.entries.begin() + first_entry, whole.entries.begin() + end_entry);
  part.first_entry.reserve(shape.pixels() + 1);
  part.normalization.reserve(shape.pixels());
  for (std::size_t row = 0; row < shape.rows; ++row) {
    for (std::size_t column = 0; column < shape.columns; ++column) {
      const std::size_t pixel = first_pixel + row * whole.shape.columns + column;
      part.first_entry.push_back(whole.first_entry[pixel] - first_entry);
      part.normalization.push_back(whole.normalization[pixel]);
      if (!whole.dark.empty()) part.dark.push_back(whole.dark[pixel]);
    }
  }
  part.first_entry.push_back(end_entry - first_entry);
  return part;
}

class PartedWorker final : public Worker, private Sink {
 public:
  PartedWorker(const Reduction& reduction, const std::vector<std::unique_ptr<Engine>>& engines,
               const WorkerContext& context)
      : reduction_(reduction), context_(context) {
    for (const auto& engine : engines)
      workers_.push_back(engine->make_worker({*this, context.clock, context.numa_node}));
  }

  void integrate(Batch batch) override {
    batch_ = std::move(batch);
    totals_.assign(batch_.frames.size() * reduction_.sums_per_frame(), 0);
    for (std::size_t part = 0; part < workers_.size(); ++part) integrate_part(part);
    rounded_.resize(totals_.size());
    std::ranges::transform(totals_, rounded_.begin(),
                           [](double sum) { return static_cast<float>(sum); });
    // The negative values of ingredients have been settled before.
    const std::vector<std::uint32_t> suspects(batch_.frames.size(), 0);
    context_.sink.accept(batch_, {reduction_, rounded_, suspects});
    batch_ = {};
    context_.clock.charge(Stage::writing);
  }

  [[nodiscard]] bool needs_read_ahead() const override { return true; }

 private:
  void integrate_part(std::size_t part) {
    Batch own;
    for (std::size_t i = 0; i < batch_.frames.size(); ++i) {
      if (batch_.frames[i].fault() != nullptr) continue;
      Frame frame =
          std::get<PixelLoader>(batch_.frames[i].content).composition->ingredients[part].frame;
      frame.row = i;
      if (!own.frames.empty() && (own.type != frame.type || own.limits != frame.limits))
        workers_[part]->integrate(std::exchange(own, {}));
      own.type = frame.type;
      own.limits = frame.limits;
      own.frames.push_back(std::move(frame));
    }
    if (!own.frames.empty()) workers_[part]->integrate(std::move(own));
  }

  void accept(const Batch& own, const Sums& sums) override {
    const std::size_t count = reduction_.sums_per_frame();
    for (std::size_t i = 0; i < own.frames.size(); ++i) {
      const Frame& frame = own.frames[i];
      if (const Fault* fault = frame.fault()) {
        batch_.frames[frame.row].mark_damaged(damage_within(frame, fault->reason));
        continue;
      }
      for (std::size_t k = 0; k < count; ++k)
        totals_[frame.row * count + k] += sums.values[i * count + k];
    }
  }

  const Reduction& reduction_;
  WorkerContext context_;
  std::vector<std::unique_ptr<Worker>> workers_;
  Batch batch_;
  Buffer<double> totals_;
  Buffer<float> rounded_;
};

class PartedEngine final : public Engine {
 public:
  PartedEngine(Reduction reduction, const std::function<std::unique_ptr<Engine>(Reduction)>& make)
      : reduction_(std::move(reduction)) {
    std::size_t first_row = 0;
    for (const auto& [shape, invalid_pixels] : reduction_.parts) {
      Reduction own;
      own.invalid_pixels = invalid_pixels;
      for (const auto& [plan, statistic] : reduction_.patterns) {
        own.patterns.push_back(
            {std::make_shared<const Plan>(plan_of_part(*plan, first_row, shape)), statistic});
      }
      engines_.push_back(make(std::move(own)));
      first_row += shape.rows;
    }
  }

  [[nodiscard]] std::size_t batch_frames() const override {
    return engines_.front()->batch_frames();
  }

  [[nodiscard]] std::unique_ptr<Worker> make_worker(const WorkerContext& context) const override {
    return std::make_unique<PartedWorker>(reduction_, engines_, context);
  }

  [[nodiscard]] std::vector<PixelSums> take_stack_sums() override { return {}; }

 private:
  Reduction reduction_;
  std::vector<std::unique_ptr<Engine>> engines_;
};

}  // namespace

bool can_part(const Reduction& reduction) {
  // Each part has sums of its own for every bin, and with many of both those would fill the memory.
  constexpr std::size_t kMostSums = std::size_t{1} << 22;
  return !reduction.parts.empty() && !reduction.stack_stats &&
         reduction.parts.size() * reduction.sums_per_frame() <= kMostSums &&
         std::ranges::all_of(reduction.patterns, &Statistic::additive, &Pattern::statistic);
}

std::unique_ptr<Engine> make_parted_engine(
    Reduction reduction, const std::function<std::unique_ptr<Engine>(Reduction)>& make) {
  return std::make_unique<PartedEngine>(std::move(reduction), make);
}

}  // namespace ringfold
