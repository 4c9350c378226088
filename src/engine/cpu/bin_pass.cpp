#include "engine/cpu/bin_pass.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <limits>
#include <span>

#include "platform/parallel.hpp"

namespace ringfold::cpu {
namespace {

constexpr float kDropped = std::numeric_limits<float>::quiet_NaN();

/// Returns the kSuspect bits.
template <class T>
std::uint32_t gather_band(std::span<const BandEntry> entries, const T* frame,
                          const PixelRule<T> rule, const float* given_variance, float* raw) {
  // The rows are too far apart for the processor to see what comes next.
  constexpr std::size_t kLookAhead = 128;
  std::uint32_t suspects = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (i + kLookAhead < entries.size()) __builtin_prefetch(frame + entries[i + kLookAhead].pixel);
    const auto [pixel, place] = entries[i];
    const T value = frame[pixel];
    const bool valid =
        rule.valid(value) && (given_variance == nullptr || usable_variance(given_variance[pixel]));
    raw[place] = valid ? static_cast<float>(value) : kDropped;
    if (!rule.plausible.contains(value) && valid) suspects |= rule.suspicion(value);
  }
  return suspects;
}

/// The `Bin` of reduce_bin. It is filled anew for each bin, and stays in the cache meanwhile.
class GatheredBin {
 public:
  GatheredBin(const BinMajorPlan& plan, const Statistic& statistic, const Kernels& kernels,
              const float* given_variance)
      : plan_(plan), statistic_(statistic), kernels_(kernels), given_variance_(given_variance) {}

  /// `raw` has the bin's values as they are stored, and NaN for the invalid ones.
  void fill(std::size_t bin, const float* raw) {
    first_ = plan_.first_entry[bin];
    count_ = plan_.first_entry[bin + 1] - first_;
    values_.resize(count_ + BinMajorPlan::kPadding);
    const std::span values(values_.data(), count_);
    std::fill(values_.begin() + count_, values_.end(), kDropped);
    const float* normalizations = plan_.normalizations.data() + first_;
    const float* darks = plan_.darks.empty() ? nullptr : plan_.darks.data() + first_;
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = (darks != nullptr ? raw[i] - darks[i] : raw[i]) / normalizations[i];

    if (!statistic_.uses_pixel_variance()) return;
    variances_.assign(values_.size(), 0);
    const float floor = statistic_.variance_floor();
    for (std::size_t i = 0; i < values.size(); ++i) {
      variances_[i] = given_variance_ != nullptr ? given_variance_[plan_.pixels[first_ + i]]
                                                 : std::max(floor, raw[i]);
    }
  }

  [[nodiscard]] Moments measure(ValueWindow window, double centre) const {
    return kernels_.measure_bin(
        {count_, values_.data(), statistic_.uses_pixel_variance() ? variances_.data() : nullptr,
         plan_.weights.data() + first_, plan_.normalizations.data() + first_},
        window, centre);
  }

  [[nodiscard]] bool holds_whole_counts() const {
    for (std::uint32_t i = 0; i < count_; ++i) {
      const float dark = plan_.darks.empty() ? 0 : plan_.darks[first_ + i];
      if (!std::isnan(values_[i]) &&
          !is_whole_count(values_[i], plan_.normalizations[first_ + i], dark))
        return false;
    }
    return true;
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

std::uint32_t BinPass::run(std::span<const DecodedFrame> frames, PixelType type,
                           const InvalidPixels& invalid, std::size_t threads) const {
  using Gather = std::function<std::uint32_t(std::span<const BandEntry>, const std::uint8_t*,
                                             const float*, float*)>;
  const Gather gather = visit_pixel_type(type, [&]<class T>(T) -> Gather {
    return [rule = make_pixel_rule<T>(invalid)](auto entries, const std::uint8_t* pixels,
                                                const float* variances, float* raw) {
      return gather_band(entries, reinterpret_cast<const T*>(pixels), rule, variances, raw);
    };
  });
  const std::vector<std::uint32_t>& first_entry = bands_.bins.first_entry;
  const std::size_t bands = bands_.first_bin.size() - 1;
  std::atomic<std::uint32_t> suspects = 0;
  parallel_for(frames.size() * bands, threads, [&](std::size_t task) {
    const DecodedFrame& frame = frames[task / bands];
    const float* given_variance =
        statistic_.error_model == ErrorModel::variance ? frame.variances : nullptr;
    const std::size_t first_bin = bands_.first_bin[task % bands];
    const std::size_t end_bin = bands_.first_bin[task % bands + 1];
    const std::size_t first = first_entry[first_bin];
    thread_local Buffer<float> raw;
    raw.resize(first_entry[end_bin] - first);
    suspects |= gather(std::span(bands_.entries).subspan(first, raw.size()), frame.pixels,
                       given_variance, raw.data());
    GatheredBin gathered(bands_.bins, statistic_, kernels_, given_variance);
    for (std::size_t bin = first_bin; bin < end_bin; ++bin) {
      gathered.fill(bin, raw.data() + (first_entry[bin] - first));
      const BinTotals totals = reduce_bin(gathered, statistic_);
      for (std::size_t kind = 0; kind < statistic_.sum_kinds(); ++kind)
        frame.sums.kind(kind)[bin] = totals[kind];
    }
  });
  return suspects;
}

}  // namespace ringfold::cpu
