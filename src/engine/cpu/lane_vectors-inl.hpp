// What the summing kernels share: a pixel's counts in all lanes as floats, and their way to
// float64.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_LANE_VECTORS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_LANE_VECTORS_INL_HPP
#undef RINGFOLD_ENGINE_CPU_LANE_VECTORS_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_LANE_VECTORS_INL_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "codec/sized_vector-inl.hpp"
#include "engine/cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using ringfold::HWY_NAMESPACE::SizedVec;

using FloatTag = hn::CappedTag<float, kLanes>;
using Floats = SizedVec<FloatTag>;
inline constexpr std::size_t kFloatLanes = hn::MaxLanes(FloatTag());
inline constexpr std::size_t kFloatVectors = kLanes / kFloatLanes;

/// Counts that are never negative can spare a step where the floor is 0.
enum class Variance : std::uint8_t { none, of_counts, above_floor };

/// Only a wide value has a high word.
template <bool Wide, class D>
HWY_INLINE hn::Vec<D> join_words(D d, const std::uint16_t* low, const std::uint16_t* high) {
  const hn::RebindToSigned<D> d_wide;
  const hn::Rebind<std::uint16_t, D> d_narrow;
  const auto bits = hn::PromoteTo(d_wide, hn::Load(d_narrow, low));
  if constexpr (Wide) {
    return hn::BitCast(
        d, hn::Or(bits, hn::ShiftLeft<16>(hn::PromoteTo(d_wide, hn::Load(d_narrow, high)))));
  } else {
    return hn::ConvertTo(d, bits);
  }
}

/// `words` points to some lane of a tile's first pixel.
template <bool Wide, class D>
HWY_INLINE hn::Vec<D> load_values(D d, const std::uint16_t* words, std::size_t place) {
  const std::uint16_t* low = words + place * kCountsPerPlace * (Wide ? 2 : 1);
  return join_words<Wide>(d, low, Wide ? low + kLanes : low);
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

/// A run's worth, some way after the current entry. It takes no tile, whose fields would have to be
/// loaded again after each run's stores.
template <std::size_t Bins>
HWY_INLINE void prefetch_entries(const std::uint16_t* place, const float* weight,
                                 const float* weights_end) {
  if (weights_end - weight < std::ptrdiff_t{kPrefetchedEntries + kLongestRun}) return;
  __builtin_prefetch(place + kPrefetchedEntries / Bins);
  __builtin_prefetch(weight + kPrefetchedEntries);
  __builtin_prefetch(weight + kPrefetchedEntries + kLongestRun / 2);
}

/// Those of a run that comes some way after `run`, which is one of the tile's.
template <Variance Kind>
HWY_INLINE void prefetch_sums(const Tile& tile, const Run& run, const double* signal,
                              const double* variance) {
  const Run* ahead = &run + std::min<std::ptrdiff_t>(kPrefetchedRuns, &tile.runs.back() - &run);
  for (std::size_t lane = 0; lane < kLanes; lane += kCacheLineBytes / sizeof(double)) {
    __builtin_prefetch(signal + ahead->bin * kLanes + lane, 1);
    if constexpr (Kind != Variance::none)
      __builtin_prefetch(variance + ahead->bin * kLanes + lane, 1);
  }
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
