// Finds a quantile among one bin's pixels: a quickselect by weight, a vector at a time.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_RANK_BIN_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_RANK_BIN_INL_HPP
#undef RINGFOLD_ENGINE_CPU_RANK_BIN_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_RANK_BIN_INL_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "engine/cpu/lane_vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

using ShareTag = hn::RebindToUnsigned<FloatTag>;

/// These pixels may still hold the quantile. A vector of NaN follows their values.
struct Candidates {
  const float* values;
  const std::uint32_t* shares;
  std::size_t count;
};

struct SharesAround {
  std::uint64_t below = 0;
  std::uint64_t level = 0;
};

HWY_INLINE std::uint64_t total_of(hn::Vec<ShareTag> shares) {
  alignas(64) std::uint32_t lanes[kFloatLanes];
  hn::Store(shares, ShareTag(), lanes);
  std::uint64_t total = 0;
  for (const std::uint32_t share : lanes) total += share;
  return total;
}

HWY_INLINE hn::Vec<ShareTag> shares_where(hn::Mask<FloatTag> chosen, const std::uint32_t* shares) {
  return hn::IfThenElseZero(hn::RebindMask(ShareTag(), chosen), hn::LoadU(ShareTag(), shares));
}

HWY_INLINE SharesAround weigh(const Candidates& pixels, float pivot) {
  // A share is at most 2^24, so a 32-bit lane has room for this many.
  constexpr std::size_t kSummedShares = 128;
  const FloatTag d;
  const auto middle = hn::Set(d, pivot);
  SharesAround sums;
  for (std::size_t i = 0; i < pixels.count;) {
    auto below = hn::Zero(ShareTag());
    auto level = below;
    const std::size_t end = std::min(pixels.count, i + kSummedShares * kFloatLanes);
    for (; i < end; i += kFloatLanes) {
      const auto x = hn::LoadU(d, pixels.values + i);
      below = hn::Add(below, shares_where(hn::Lt(x, middle), pixels.shares + i));
      level = hn::Add(level, shares_where(hn::Eq(x, middle), pixels.shares + i));
    }
    sums.below += total_of(below);
    sums.level += total_of(level);
  }
  return sums;
}

/// Returns the value at about this quantile of a sample, which is taken at places that no pattern
/// in a ring is likely to follow.
template <std::size_t Samples>
HWY_INLINE float choose_pivot(const Candidates& pixels, double quantile) {
  constexpr std::uint32_t kGoldenTurn = 0x9E3779B9;
  std::array<float, Samples> sample{};
  std::uint32_t turn = 0;
  for (float& value : sample) {
    std::size_t place = std::uint64_t{turn += kGoldenTurn} * pixels.count >> 32;
    while (std::isnan(pixels.values[place])) place = place + 1 < pixels.count ? place + 1 : 0;
    value = pixels.values[place];
  }
  // Ranking each by counting takes no branch that could be mispredicted.
  const auto wanted = std::min(static_cast<unsigned>(quantile * Samples), unsigned{Samples - 1});
  float pivot = -std::numeric_limits<float>::infinity();
  for (const float value : sample) {
    unsigned lower = 0;
    for (const float other : sample) lower += other < value ? 1 : 0;
    pivot = std::max(pivot, lower <= wanted ? value : pivot);
  }
  return pivot;
}

#if HWY_TARGET <= HWY_AVX3 || HWY_TARGET == HWY_SVE2_128 || HWY_TARGET == HWY_SCALAR

template <class D>
HWY_INLINE hn::Vec<D> move_to_front(D d, hn::Vec<D> values, hn::Mask<FloatTag> chosen) {
  return hn::Compress(values, hn::RebindMask(d, chosen));
}

#else

/// For each mask, this lists its lanes.
inline constexpr auto kLanesOfMasks = [] {
  std::array<std::array<std::int32_t, kFloatLanes>, 1U << kFloatLanes> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    for (std::size_t lane = 0, count = 0; lane < kFloatLanes; ++lane) {
      if ((mask >> lane & 1) != 0) table[mask][count++] = static_cast<std::int32_t>(lane);
    }
  }
  return table;
}();

/// With Highway 1.0's `Compress`, GCC copies a table to the stack for every vector, and a median
/// then takes four times as long.
template <class D>
HWY_INLINE hn::Vec<D> move_to_front(D d, hn::Vec<D> values, hn::Mask<FloatTag> chosen) {
  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(FloatTag(), chosen, bits.data());
  return hn::TableLookupLanes(values, hn::SetTableIndices(d, kLanesOfMasks[bits[0]].data()));
}

#endif

/// The two arrays may be those of `pixels`.
template <bool Above>
HWY_INLINE Candidates keep_side(const Candidates& pixels, float pivot, float* values,
                                std::uint32_t* shares) {
  const FloatTag d;
  const ShareTag d_shares;
  const auto middle = hn::Set(d, pivot);
  std::size_t count = 0;
  for (std::size_t i = 0; i < pixels.count; i += kFloatLanes) {
    const auto x = hn::LoadU(d, pixels.values + i);
    const auto own = hn::LoadU(d_shares, pixels.shares + i);
    const auto kept = Above ? hn::Gt(x, middle) : hn::Lt(x, middle);
    hn::StoreU(move_to_front(d, x, kept), d, values + count);
    hn::StoreU(move_to_front(d_shares, own, kept), d_shares, shares + count);
    count += hn::CountTrue(d, kept);
  }
  hn::StoreU(hn::Set(d, std::numeric_limits<float>::quiet_NaN()), d, values + count);
  hn::StoreU(hn::Zero(d_shares), d_shares, shares + count);
  return {values, shares, count};
}

/// Pixels of equal value follow each other in the order of their places.
HWY_INLINE RankedPixel rank_among_equal(const BinPixels& bin, float value, std::uint64_t before,
                                        std::uint64_t share) {
  const FloatTag d;
  std::size_t place = 0;
  for (;; place += kFloatLanes) {
    const auto equal = hn::Eq(hn::LoadU(d, bin.values + place), hn::Set(d, value));
    if (hn::AllFalse(d, equal)) continue;
    const std::uint64_t own =
        hn::GetLane(hn::SumOfLanes(ShareTag(), shares_where(equal, bin.shares + place)));
    if (before + own >= share) break;
    before += own;
  }
  for (;; ++place) {
    if (bin.values[place] != value) continue;
    const std::uint64_t after = before + bin.shares[place];
    if (after >= share) return {sort_key(value, static_cast<std::uint32_t>(place)), before, after};
    before = after;
  }
}

inline std::uint64_t total_share(const BinPixels& bin) {
  const SharesAround sums =
      weigh({bin.values, bin.shares, bin.count}, std::numeric_limits<float>::infinity());
  return sums.below + sums.level;
}

inline RankedPixel first_reaching(const BinPixels& bin, std::uint64_t share, std::uint64_t total,
                                  float* spare_values, std::uint32_t* spare_shares) {
  constexpr std::size_t kManyCandidates = 256;
  Candidates rest{bin.values, bin.shares, bin.count};
  for (std::uint64_t before = 0, after = total;;) {
    const double quantile =
        static_cast<double>(share - before) / static_cast<double>(after - before);
    const float pivot = rest.count > kManyCandidates ? choose_pivot<16>(rest, quantile)
                                                     : choose_pivot<3>(rest, quantile);
    const auto [below, level] = weigh(rest, pivot);
    if (share <= before + below) {
      after = before + below;
      rest = keep_side<false>(rest, pivot, spare_values, spare_shares);
    } else if (share > before + below + level) {
      before += below + level;
      rest = keep_side<true>(rest, pivot, spare_values, spare_shares);
    } else {
      return rank_among_equal(bin, pivot, before + below, share);
    }
  }
}

inline void keep_between(const BinPixels& bin, SortKey first, SortKey last) {
  const FloatTag d;
  constexpr float kDropped = std::numeric_limits<float>::quiet_NaN();
  const auto low = hn::Set(d, value_of(first));
  const auto high = hn::Set(d, value_of(last));
  for (std::size_t i = 0; i < bin.count; i += kFloatLanes) {
    const auto x = hn::LoadU(d, bin.values + i);
    // The key just past an infinity has NaN for its value, and then nothing is kept.
    const auto within = hn::And(hn::Ge(x, low), hn::Le(x, high));
    hn::StoreU(hn::IfThenElse(within, x, hn::Set(d, kDropped)), d, bin.values + i);
    if (hn::AllFalse(d, hn::Or(hn::Eq(x, low), hn::Eq(x, high)))) continue;
    float* HWY_RESTRICT values = bin.values + i;
    for (std::uint32_t lane = 0; lane < kFloatLanes; ++lane) {
      const SortKey key = sort_key(values[lane], static_cast<std::uint32_t>(i) + lane);
      values[lane] = key < first || key > last ? kDropped : values[lane];
    }
  }
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
