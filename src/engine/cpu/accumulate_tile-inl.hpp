// Applies a tile's weights to the counts of all lanes: one multiply-add an entry, and no gather.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_ACCUMULATE_TILE_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_ACCUMULATE_TILE_INL_HPP
#undef RINGFOLD_ENGINE_CPU_ACCUMULATE_TILE_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_ACCUMULATE_TILE_INL_HPP
#endif

#include <hwy/highway.h>

#include "engine/cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, kLanes>;
using Floats = hn::Vec<FloatTag>;
inline constexpr std::size_t kFloatLanes = hn::MaxLanes(FloatTag());
inline constexpr std::size_t kFloatVectors = kLanes / kFloatLanes;

/// The sums of the first, or the second, entries of a run's pairs.
struct RunSums {
  Floats signal[kFloatVectors];
  Floats variance[kFloatVectors];
};

enum class Variance : std::uint8_t { none, of_counts, above_one };

template <Variance Kind>
HWY_INLINE void add_entry(const std::uint16_t* counts, float weight, RunSums& sums) {
  const FloatTag d;
  const hn::RebindToSigned<FloatTag> d_wide;
  const hn::Rebind<std::uint16_t, FloatTag> d_narrow;
  const Floats c = hn::Set(d, weight);
  for (std::size_t v = 0; v < kFloatVectors; ++v) {
    const Floats count =
        hn::ConvertTo(d, hn::PromoteTo(d_wide, hn::Load(d_narrow, counts + v * kFloatLanes)));
    sums.signal[v] = hn::MulAdd(c, count, sums.signal[v]);
    if constexpr (Kind != Variance::none) {
      const Floats share = Kind == Variance::of_counts
                               ? hn::Mul(c, count)
                               : hn::MulSub(c, hn::Max(count, hn::Set(d, 1.0F)), c);
      sums.variance[v] = hn::MulAdd(c, share, sums.variance[v]);
    }
  }
}

HWY_INLINE void add_widened(Floats sums, double* HWY_RESTRICT totals) {
#if HWY_TARGET == HWY_SCALAR
  *totals += hn::GetLane(sums);
#else
  const hn::Half<FloatTag> half;
  const hn::Rebind<double, decltype(half)> d;
  double* const upper = totals + hn::Lanes(d);
  hn::Store(hn::Add(hn::Load(d, totals), hn::PromoteTo(d, hn::LowerHalf(half, sums))), d, totals);
  hn::Store(hn::Add(hn::Load(d, upper), hn::PromoteTo(d, hn::UpperHalf(half, sums))), d, upper);
#endif
}

/// A run's worth, some way after `current`.
HWY_INLINE void prefetch_entries(const Tile& tile, std::size_t current) {
  const std::size_t ahead = current + kPrefetchedEntries;
  if (ahead + kLongestRun > tile.weights.size()) return;
  __builtin_prefetch(&tile.places[ahead]);
  __builtin_prefetch(&tile.weights[ahead]);
  __builtin_prefetch(&tile.weights[ahead + kLongestRun / 2]);
}

template <Variance Kind>
HWY_NOINLINE void accumulate_runs(const Tile& tile, const std::uint16_t* HWY_RESTRICT counts,
                                  double* HWY_RESTRICT signal, double* HWY_RESTRICT variance) {
  const std::uint16_t* place = tile.places.data();
  const float* weight = tile.weights.data();
  for (const Run run : tile.runs) {
    prefetch_entries(tile, static_cast<std::size_t>(weight - tile.weights.data()));
    RunSums first;
    for (std::size_t v = 0; v < kFloatVectors; ++v)
      first.signal[v] = first.variance[v] = hn::Zero(FloatTag());
    RunSums second = first;
    const std::uint16_t* const end = place + std::size_t{2} * run.pairs;
    do {
      add_entry<Kind>(counts + place[0] * kCountsPerPlace, weight[0], first);
      add_entry<Kind>(counts + place[1] * kCountsPerPlace, weight[1], second);
      place += 2;
      weight += 2;
    } while (place != end);
    for (std::size_t v = 0; v < kFloatVectors; ++v) {
      const std::size_t slot = run.bin * kLanes + v * kFloatLanes;
      add_widened(hn::Add(first.signal[v], second.signal[v]), signal + slot);
      if constexpr (Kind != Variance::none)
        add_widened(hn::Add(first.variance[v], second.variance[v]), variance + slot);
    }
  }
}

inline void accumulate_tile(const Tile& tile, const std::uint16_t* counts, float variance_floor,
                            double* signal, double* variance) {
  const auto with_variance = variance_floor == 0 ? accumulate_runs<Variance::of_counts>
                                                 : accumulate_runs<Variance::above_one>;
  (variance == nullptr ? accumulate_runs<Variance::none> : with_variance)(tile, counts, signal,
                                                                          variance);
}

inline void total_lanes(const std::uint16_t* HWY_RESTRICT counts, LaneTotals* HWY_RESTRICT totals) {
  for (std::size_t pixel = 0; pixel < kTilePixels; ++pixel, counts += kLanes) {
    // The squares' halves are summed apart, so that 32-bit lanes suffice.
    std::uint32_t sum = 0;
    std::uint32_t squares_low = 0;
    std::uint32_t squares_high = 0;
    std::uint16_t largest = 0;
    HWY_UNROLL(1)
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const std::uint32_t square = std::uint32_t{counts[lane]} * counts[lane];
      sum += counts[lane];
      squares_low += square & 0xFFFF;
      squares_high += square >> 16;
      largest = counts[lane] > largest ? counts[lane] : largest;
    }
    totals[pixel].squares = (std::uint64_t{squares_high} << 16) + squares_low;
    totals[pixel].sum = sum;
    totals[pixel].largest = largest;
  }
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
