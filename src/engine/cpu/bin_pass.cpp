#include "engine/cpu/bin_pass.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>

namespace ringfold::cpu {
namespace {

constexpr float kDropped = std::numeric_limits<float>::quiet_NaN();

/// The `Bin` of reduce_bin. It is filled anew for each bin, and stays in the cache meanwhile.
class GatheredBin {
 public:
  GatheredBin(const BinMajorPlan& plan, const Statistic& statistic, const Kernels& kernels,
              const float* given_variance)
      : plan_(plan), statistic_(statistic), kernels_(kernels), given_variance_(given_variance) {}

  /// Returns the kSuspect bits.
  template <class T>
  std::uint32_t gather(std::size_t bin, const T* frame, const PixelRule<T> rule) {
    first_ = plan_.first_entry[bin];
    count_ = plan_.first_entry[bin + 1] - first_;
    values_.resize(count_ + BinMajorPlan::kPadding);
    const std::uint32_t* pixels = plan_.pixels.data() + first_;
    float* values = values_.data();
    std::uint32_t suspects = 0;
    for (std::size_t i = 0, count = count_; i < count; ++i) {
      const T raw = frame[pixels[i]];
      const bool valid = rule.valid(raw) &&
                         (given_variance_ == nullptr || usable_variance(given_variance_[pixels[i]]));
      values[i] = valid ? static_cast<float>(raw) : kDropped;
      if (!rule.plausible.contains(raw) && valid) suspects |= rule.suspicion(raw);
    }
    correct();
    return suspects;
  }

  [[nodiscard]] Moments measure(ValueWindow window, double centre) const {
    return kernels_.measure_bin(
        {count_, values_.data(), statistic_.uses_pixel_variance() ? variances_.data() : nullptr,
         plan_.weights.data() + first_, plan_.normalizations.data() + first_},
        window, centre);
  }

  std::uint64_t total_share() {
    keys_.resize(count_);
    std::size_t valid = 0;
    std::uint64_t total = 0;
    for (std::uint32_t i = 0; i < count_; ++i) {
      if (std::isnan(values_[i])) continue;
      keys_[valid++] = sort_key(values_[i], i);
      total += plan_.shares[first_ + i];
    }
    keys_.resize(valid);
    return total;
  }

  /// A quickselect by weight. The comparisons cannot be predicted, so it does not branch on them.
  RankedPixel first_reaching(std::uint64_t share) {
    const std::uint32_t* shares = plan_.shares.data() + first_;
    const auto share_of = [&](SortKey key) -> std::uint64_t {
      return shares[static_cast<std::uint32_t>(key)];
    };
    std::span<SortKey> rest(keys_);
    std::uint64_t passed = 0;
    for (;;) {
      std::swap(pivot_of(rest), rest.back());
      const SortKey pivot = rest.back();
      std::size_t lower = 0;
      std::uint64_t before = passed;
      for (SortKey& place : rest.first(rest.size() - 1)) {
        const SortKey key = place;
        const std::uint64_t is_lower = key < pivot ? 1 : 0;
        place = rest[lower];
        rest[lower] = key;
        lower += is_lower;
        before += is_lower * share_of(key);
      }
      std::swap(rest[lower], rest.back());
      const std::uint64_t after = before + share_of(pivot);
      if (share > before && share <= after) return {pivot, before, after};
      if (share > after) passed = after;
      rest = share > after ? rest.subspan(lower + 1) : rest.first(lower);
    }
  }

  void keep(SortKey first, SortKey last) {
    for (const SortKey key : keys_) {
      if (key < first || key > last) values_[static_cast<std::uint32_t>(key)] = kDropped;
    }
  }

 private:
  /// The median of three, taken at places that no pattern in a ring is likely to follow.
  static SortKey& pivot_of(std::span<SortKey> keys) {
    SortKey& a = keys[keys.size() * 13 / 97];
    SortKey& b = keys[keys.size() * 47 / 97];
    SortKey& c = keys[keys.size() * 79 / 97];
    if ((a < b) == (b < c)) return b;
    return (a < c) == (c < b) ? c : a;
  }

  /// From raw values to x, and to their variances.
  void correct() {
    const std::span values(values_.data(), count_);
    std::fill(values_.begin() + count_, values_.end(), kDropped);
    if (statistic_.uses_pixel_variance()) {
      variances_.assign(values_.size(), 0);
      const float floor = statistic_.variance_floor();
      for (std::size_t i = 0; i < values.size(); ++i) {
        variances_[i] = given_variance_ != nullptr ? given_variance_[plan_.pixels[first_ + i]]
                                                   : std::max(floor, values[i]);
      }
    }
    if (!plan_.darks.empty()) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] -= plan_.darks[first_ + i];
    }
    for (std::size_t i = 0; i < values.size(); ++i) values[i] /= plan_.normalizations[first_ + i];
  }

  const BinMajorPlan& plan_;
  const Statistic& statistic_;
  const Kernels& kernels_;
  const float* given_variance_;
  std::uint32_t first_ = 0;
  std::uint32_t count_ = 0;
  Buffer<float> values_;
  Buffer<float> variances_;
  Buffer<SortKey> keys_;
};

}  // namespace

std::uint32_t reduce_bins(const Reduction& reduction, const Statistic& statistic,
                          const BinMajorPlan& plan, const Kernels& kernels, PixelType type,
                          ByteView pixels, const BinSums<float>& sums) {
  GatheredBin gathered(
      plan, statistic, kernels,
      statistic.error_model == ErrorModel::variance ? reduction.variance_of(pixels) : nullptr);
  std::uint32_t suspects = 0;
  const auto gather = visit_pixel_type(type, [&]<class T>(T) -> std::function<void(std::size_t)> {
    return [&, rule = make_pixel_rule<T>(reduction.invalid_pixels)](std::size_t bin) {
      suspects |= gathered.gather(bin, reinterpret_cast<const T*>(pixels.data()), rule);
    };
  });
  for (std::size_t bin = 0; bin < sums.signal.size(); ++bin) {
    gather(bin);
    const BinTotals totals = reduce_bin(gathered, statistic);
    sums.signal[bin] = totals.signal;
    sums.normalization[bin] = totals.normalization;
    if (statistic.has_errors()) sums.variance[bin] = totals.variance;
  }
  return suspects;
}

}  // namespace ringfold::cpu
