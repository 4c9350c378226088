#include "engine/reference/reference_engine.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numbers>
#include <utility>

#include "engine/bin_major_plan.hpp"

namespace ringfold {
namespace {

/// A valid pixel's part in one bin.
struct Term {
  double weight;
  double signal;
  double normalization;
  double variance;
  /// Signal over normalization, rounded as the comparisons between pixels define it.
  float value;
  std::uint64_t share;
};

using Terms = std::vector<Term>;

template <class Function>
double sum_of(const Terms& terms, Function function) {
  double sum = 0;
  for (const Term& term : terms) sum += function(term);
  return sum;
}

/// ω, rounded as the comparisons between pixels define it.
double omega(const Term& term) { return static_cast<float>(term.weight * term.normalization); }

double mean_of(const Terms& terms) {
  return sum_of(terms, [](const Term& t) { return omega(t) * t.value; }) / sum_of(terms, omega);
}

double variance_of(const Terms& terms, bool from_scatter) {
  if (!from_scatter)
    return sum_of(terms, [](const Term& t) { return t.weight * t.weight * t.variance; });
  if (std::ranges::all_of(terms, [&](const Term& t) { return t.value == terms.front().value; }))
    return 0;
  const double mean = mean_of(terms);
  return sum_of(terms, [&](const Term& t) { return std::pow(omega(t) * (t.value - mean), 2); });
}

void clip(Terms& terms, const Statistic& statistic) {
  for (std::size_t i = 0; i < statistic.most_iterations && !terms.empty(); ++i) {
    const double count = std::max(sum_of(terms, [](const Term& t) { return t.weight; }), 3.0);
    const double chauvenet = std::sqrt(2 * std::log(count / std::sqrt(2 * std::numbers::pi)));
    const double deviation =
        std::sqrt(variance_of(terms, statistic.clips_by_scatter()) /
                  sum_of(terms, [](const Term& t) { return omega(t) * omega(t); }));
    const double reach = std::max(statistic.threshold, chauvenet) * deviation;
    const auto low = static_cast<float>(mean_of(terms) - reach);
    const auto high = static_cast<float>(mean_of(terms) + reach);
    if (std::erase_if(terms, [&](const Term& t) { return t.value < low || t.value > high; }) == 0)
      return;
  }
}

void trim(Terms& terms, const Statistic& statistic) {
  std::ranges::stable_sort(terms, {}, &Term::value);
  const double total = sum_of(terms, [](const Term& t) { return static_cast<double>(t.share); });
  const double from = std::rint(statistic.low_quantile * total);
  const double to = std::rint(statistic.high_quantile * total);
  Terms kept;
  double after = 0;
  for (const Term& term : terms) {
    const double before = std::exchange(after, after + static_cast<double>(term.share));
    if ((before >= from && after <= to) || (before <= from && after >= to)) kept.push_back(term);
  }
  terms = kept;
}

class ReferenceEngine final : public Engine {
 public:
  explicit ReferenceEngine(Reduction reduction)
      : reduction_(std::move(reduction)),
        stack_sums_(reduction_.stack_stats ? reduction_.shape().pixels() : 0) {
    for (const Pattern& pattern : reduction_.patterns)
      plans_.push_back(make_bin_major_plan(pattern));
  }

  [[nodiscard]] std::size_t batch_frames() const override { return 1; }
  [[nodiscard]] std::unique_ptr<Worker> make_worker(const WorkerContext& context) const override;
  [[nodiscard]] std::vector<PixelSums> take_stack_sums() override {
    return std::exchange(stack_sums_, std::vector<PixelSums>(stack_sums_.size()));
  }

  void integrate(Batch& batch, Sink& sink) const {
    SumsBuffer sums(reduction_);
    sums.reset(batch.frames.size());
    Bytes pixels(reduction_.frame_values() * pixel_bytes(batch.type));
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      if (!load_pixels(batch.frames[i], pixels)) continue;
      visit_pixel_type(batch.type, [&]<class T>(T) {
        for (std::size_t pattern = 0; pattern < plans_.size(); ++pattern)
          sums.suspects_of(i) |= reduce<T>(pattern, pixels, sums.of(i, pattern));
        add_to_stack<T>(pixels);
      });
    }
    sink.accept(batch, sums.view());
  }

 private:
  template <class T>
  std::uint32_t reduce(std::size_t pattern, ByteView frame, const BinSums<float>& sums) const {
    const auto& [plan, statistic] = reduction_.patterns[pattern];
    const BinMajorPlan& bins = plans_[pattern];
    const PixelRule<T> rule = make_pixel_rule<T>(reduction_.invalid_pixels);
    const float* given =
        statistic.error_model == ErrorModel::variance ? reduction_.variance_of(frame) : nullptr;
    std::uint32_t suspects = 0;
    for (std::size_t bin = 0; bin < plan->bins; ++bin) {
      Terms terms;
      for (std::size_t i = bins.first_entry[bin]; i < bins.first_entry[bin + 1]; ++i) {
        const std::size_t pixel = bins.pixels[i];
        const T raw = reinterpret_cast<const T*>(frame.data())[pixel];
        if (!rule.valid(raw) || (given != nullptr && !usable_variance(given[pixel]))) continue;
        suspects |= rule.suspicion(raw);
        const auto count = static_cast<double>(raw);
        terms.push_back(
            {bins.weights[i], count - plan->dark_of(pixel), plan->normalization[pixel],
             given != nullptr ? given[pixel] : std::max<double>(statistic.variance_floor(), count),
             (static_cast<float>(raw) - plan->dark_of(pixel)) / plan->normalization[pixel],
             bins.shares.empty() ? 0 : bins.shares[i]});
      }
      total(std::move(terms), statistic, sums, bin);
    }
    return suspects;
  }

  static void total(Terms terms, const Statistic& statistic, const BinSums<float>& sums,
                    std::size_t bin) {
    if (statistic.rejection == Rejection::clipping) clip(terms, statistic);
    if (statistic.rejection == Rejection::quantiles) trim(terms, statistic);
    const std::array<double, kAllSumKinds> totals{
        sum_of(terms, [](const Term& t) { return t.weight * t.signal; }),
        sum_of(terms, [](const Term& t) { return t.weight * t.normalization; }),
        statistic.has_errors() ? variance_of(terms, statistic.reports_scatter()) : 0,
        sum_of(terms, [](const Term& t) { return t.weight; }),
        sum_of(terms, [](const Term& t) { return std::pow(t.weight * t.normalization, 2); })};
    for (std::size_t kind = 0; kind < statistic.sum_kinds(); ++kind)
      sums.kind(kind)[bin] = static_cast<float>(totals.at(kind));
  }

  template <class T>
  void add_to_stack(ByteView frame) const {
    const PixelRule<T> rule = make_pixel_rule<T>(reduction_.invalid_pixels);
    const std::scoped_lock lock(mutex_);
    for (std::size_t pixel = 0; pixel < stack_sums_.size(); ++pixel) {
      const T raw = reinterpret_cast<const T*>(frame.data())[pixel];
      if (rule.valid(raw)) stack_sums_[pixel].add(static_cast<double>(raw));
    }
  }

  Reduction reduction_;
  std::vector<BinMajorPlan> plans_;
  mutable std::mutex mutex_;
  mutable std::vector<PixelSums> stack_sums_;
};

class ReferenceWorker final : public Worker {
 public:
  ReferenceWorker(const ReferenceEngine& engine, Sink& sink) : engine_(engine), sink_(sink) {}

  void integrate(Batch batch) override { engine_.integrate(batch, sink_); }

 private:
  const ReferenceEngine& engine_;
  Sink& sink_;
};

std::unique_ptr<Worker> ReferenceEngine::make_worker(const WorkerContext& context) const {
  return std::make_unique<ReferenceWorker>(*this, context.sink);
}

}  // namespace

std::unique_ptr<Engine> make_reference_engine(Reduction reduction) {
  return std::make_unique<ReferenceEngine>(std::move(reduction));
}

}  // namespace ringfold
