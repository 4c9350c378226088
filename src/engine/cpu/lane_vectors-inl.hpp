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

enum class Variance : std::uint8_t { none, of_counts, above_one };

HWY_INLINE Floats load_counts(const std::uint16_t* counts) {
  const hn::RebindToSigned<FloatTag> d_wide;
  const hn::Rebind<std::uint16_t, FloatTag> d_narrow;
  return hn::ConvertTo(FloatTag(), hn::PromoteTo(d_wide, hn::Load(d_narrow, counts)));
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

/// A run's worth, some way after the weight `current`.
template <std::size_t Bins>
HWY_INLINE void prefetch_entries(const Tile& tile, std::size_t current) {
  const std::size_t ahead = current + kPrefetchedEntries;
  if (ahead + kLongestRun > tile.weights.size()) return;
  __builtin_prefetch(&tile.places[ahead / Bins]);
  __builtin_prefetch(&tile.weights[ahead]);
  __builtin_prefetch(&tile.weights[ahead + kLongestRun / 2]);
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
