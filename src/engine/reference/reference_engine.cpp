#include "engine/reference/reference_engine.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numbers>
#include <utility>

#include "engine/bin_major_plan.hpp"
#include "engine/bin_statistics.hpp"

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
  bool is_whole;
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

double sum_of_weights(const Terms& terms, int power) {
  return sum_of(terms, [&](const Term& t) { return std::pow(omega(t), power); });
}

double count_of_pixels(const Terms& terms) {
  return sum_of(terms, [](const Term& t) { return t.weight; });
}

double reported_variance(const Terms& terms, const Statistic& statistic) {
  const double variance = variance_of(terms, statistic.reports_scatter());
  const double weight = sum_of_weights(terms, 1);
  if (!statistic.reports_scatter() || statistic.as_pyfai || weight == 0) return variance;
  const double weight2 = sum_of_weights(terms, 2);
  const double freedom =
      1 - 2 * sum_of_weights(terms, 3) / (weight * weight2) + weight2 / (weight * weight);
  return variance / std::max(freedom, double{kLeastFreedom});
}

/// Returns whether the last round has dropped nothing.
bool clip(Terms& terms, const Statistic& statistic) {
  const bool counts_photons = !statistic.as_pyfai && std::ranges::all_of(terms, &Term::is_whole);
  for (std::size_t i = 0; i < statistic.most_iterations && !terms.empty(); ++i) {
    const double count = count_of_pixels(terms);
    const double chauvenet =
        std::sqrt(2 * std::log(std::max(count, 3.0) / std::sqrt(2 * std::numbers::pi)));
    const double factor = std::max(statistic.threshold, chauvenet);
    const double variance = variance_of(terms, statistic.clips_by_scatter());
    const double reach = factor * std::sqrt(variance / sum_of_weights(terms, 2));
    const double mean = mean_of(terms);
    const auto [lowest, highest] = std::ranges::minmax(terms, {}, &Term::value);
    auto low = static_cast<float>(mean - reach);
    auto high = static_cast<float>(mean + reach);
    if (counts_photons && highest.value > high)
      high =
          static_cast<float>(mean + reach + factor * factor / 6 * count / sum_of_weights(terms, 1));
    if (!statistic.as_pyfai && variance_of(terms, true) > 4 * variance) {
      const double above = highest.value - mean;
      const double below = mean - lowest.value;
      const double wide_reach =
          factor * std::sqrt(variance_of(terms, true) / sum_of_weights(terms, 2));
      if (above > 2 * below) {
        low = lowest.value;
      } else if (below > 2 * above) {
        high = highest.value;
      } else if (std::max(above, below) > wide_reach) {
        low = static_cast<float>(mean - wide_reach);
        high = static_cast<float>(mean + wide_reach);
      }
    }
    if (std::erase_if(terms, [&](const Term& t) { return t.value < low || t.value > high; }) == 0)
      return true;
  }
  return false;
}

/// The variance of the intensity that `trim` will leave.
double variance_of_quantiles(Terms terms, const Statistic& statistic) {
  const double weight = sum_of_weights(terms, 1);
  if (weight == 0) return 0;
  std::ranges::stable_sort(terms, {}, &Term::value);
  const double total = sum_of(terms, [](const Term& t) { return static_cast<double>(t.share); });
  const auto value_at = [&](double quantile) -> double {
    double after = 0;
    return std::ranges::find_if(terms,
                                [&](const Term& t) {
                                  return (after += static_cast<double>(t.share)) >=
                                         std::rint(quantile * total);
                                })
        ->value;
  };
  double of_pixel = std::pow((value_at(kHighSigmaQuantile) - value_at(kLowSigmaQuantile)) / 2, 2);
  if (!statistic.reports_scatter()) {
    Terms level = terms;
    std::erase_if(level, [median = value_at(0.5)](const Term& t) { return t.value != median; });
    of_pixel = variance_of(level, false) / sum_of_weights(level, 2);
    if (statistic.has_photon_floor())
      of_pixel = std::max(of_pixel, count_of_pixels(terms) / (weight * weight));
  }
  return statistic.quantile_variance_factor * of_pixel * sum_of_weights(terms, 2) /
         (weight * weight);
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
        const PixelRule<T> rule =
            make_pixel_rule<T>(reduction_.invalid_pixels.within(batch.limits));
        for (std::size_t pattern = 0; pattern < plans_.size(); ++pattern)
          sums.suspects_of(i) |= reduce(pattern, pixels, rule, sums.of(i, pattern));
        add_to_stack(pixels, rule);
      });
    }
    sink.accept(batch, sums.view());
  }

 private:
  template <class T>
  std::uint32_t reduce(std::size_t pattern, ByteView frame, const PixelRule<T>& rule,
                       const BinSums<float>& sums) const {
    const auto& [plan, statistic] = reduction_.patterns[pattern];
    const BinMajorPlan& bins = plans_[pattern];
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
             bins.shares.empty() ? 0 : bins.shares[i], false});
        Term& term = terms.back();
        term.is_whole =
            is_whole_count(term.value, plan->normalization[pixel], plan->dark_of(pixel));
      }
      total(std::move(terms), statistic, sums, bin);
    }
    return suspects;
  }

  static void total(Terms terms, const Statistic& statistic, const BinSums<float>& sums,
                    std::size_t bin) {
    const bool has_settled = statistic.rejection == Rejection::clipping && clip(terms, statistic);
    const double of_quantiles =
        statistic.has_quantile_errors() ? variance_of_quantiles(terms, statistic) : 0;
    if (statistic.rejection == Rejection::quantiles) trim(terms, statistic);
    const double variance = statistic.has_quantile_errors()
                                ? of_quantiles * std::pow(sum_of_weights(terms, 1), 2)
                                : reported_variance(terms, statistic);
    const double reported_count = count_of_pixels(terms);
    const std::array<double, kAllSumKinds> totals{
        sum_of(terms, [](const Term& t) { return t.weight * t.signal; }),
        sum_of(terms, [](const Term& t) { return t.weight * t.normalization; }),
        statistic.has_errors() ? variance : 0,
        has_settled && statistic.as_pyfai ? std::max(reported_count, 3.0) : reported_count,
        sum_of(terms, [](const Term& t) { return std::pow(t.weight * t.normalization, 2); })};
    for (std::size_t kind = 0; kind < statistic.sum_kinds(); ++kind)
      sums.kind(kind)[bin] = static_cast<float>(totals.at(kind));
  }

  template <class T>
  void add_to_stack(ByteView frame, const PixelRule<T>& rule) const {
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
