#include "engine/reference/reference_engine.hpp"

#include <algorithm>
#include <utility>

namespace ringfold {
namespace {

template <class T>
void add_frame(const Reduction& reduction, const T* pixels, const BinSums<double>& sums,
               std::uint32_t& suspects) {
  const Plan& plan = *reduction.plan;
  const PixelRule<T> rule = make_pixel_rule<T>(reduction.invalid_pixels);
  for (std::size_t pixel = 0; pixel < plan.shape.pixels(); ++pixel) {
    if (!rule.valid(pixels[pixel])) continue;
    const auto value = static_cast<double>(pixels[pixel]);
    for (const PlanEntry entry : plan.entries_of(pixel)) {
      const double weight = entry.weight;
      sums.signal[entry.bin] += weight * (value - plan.dark_of(pixel));
      sums.variance[entry.bin] += weight * weight * std::max(1.0, value);
      sums.normalization[entry.bin] += weight * plan.normalization[pixel];
      suspects |= rule.suspicion(pixels[pixel]);
    }
  }
}

class ReferenceWorker final : public Worker {
 public:
  ReferenceWorker(const Reduction& reduction, Sink& sink) : reduction_(reduction), sink_(sink) {}

  void integrate(Batch batch) override {
    SumsBuffer sums;
    sums.reset(batch.frames.size(), reduction_.plan->bins);
    Bytes pixels(reduction_.plan->shape.pixels() * pixel_bytes(batch.type));
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      if (!load_pixels(batch.frames[i], pixels)) continue;
      visit_pixel_type(batch.type, [&]<class T>(T) {
        add_frame(reduction_, reinterpret_cast<const T*>(pixels.data()), sums.of(i),
                  sums.suspects_of(i));
      });
    }
    sink_.accept(batch, sums.view());
  }

 private:
  const Reduction& reduction_;
  Sink& sink_;
};

class ReferenceEngine final : public Engine {
 public:
  explicit ReferenceEngine(Reduction reduction) : reduction_(std::move(reduction)) {}

  [[nodiscard]] std::size_t batch_frames() const override { return 1; }
  [[nodiscard]] std::unique_ptr<Worker> make_worker(const WorkerContext& context) const override {
    return std::make_unique<ReferenceWorker>(reduction_, context.sink);
  }

 private:
  Reduction reduction_;
};

}  // namespace

std::unique_ptr<Engine> make_reference_engine(Reduction reduction) {
  return std::make_unique<ReferenceEngine>(std::move(reduction));
}

}  // namespace ringfold
