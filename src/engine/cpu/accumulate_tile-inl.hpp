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

template <bool WithVariance>
HWY_INLINE void add_entry(const std::uint16_t* counts, float weight, Floats floor, RunSums& sums) {
  const FloatTag d;
  const hn::RebindToSigned<FloatTag> d_wide;
  const hn::Rebind<std::uint16_t, FloatTag> d_narrow;
  const Floats c = hn::Set(d, weight);
  const Floats c2 = hn::Mul(c, c);
  for (std::size_t v = 0; v < kFloatVectors; ++v) {
    const Floats count =
        hn::ConvertTo(d, hn::PromoteTo(d_wide, hn::Load(d_narrow, counts + v * kFloatLanes)));
    sums.signal[v] = hn::MulAdd(c, count, sums.signal[v]);
    if constexpr (WithVariance) {
      sums.variance[v] = hn::MulAdd(c2, hn::Sub(hn::Max(count, floor), floor), sums.variance[v]);
    }
  }
}

HWY_INLINE void flush_run(const Floats (&first)[kFloatVectors],
                          const Floats (&second)[kFloatVectors], double* HWY_RESTRICT totals) {
  const hn::CappedTag<double, kLanes> d;
  const hn::Rebind<float, decltype(d)> d_narrow;
  alignas(64) float sums[kLanes];
  for (std::size_t v = 0; v < kFloatVectors; ++v) {
    hn::Store(hn::Add(first[v], second[v]), FloatTag(), sums + v * kFloatLanes);
  }
  for (std::size_t lane = 0; lane < kLanes; lane += hn::Lanes(d)) {
    const auto widened = hn::PromoteTo(d, hn::Load(d_narrow, sums + lane));
    hn::Store(hn::Add(hn::Load(d, totals + lane), widened), d, totals + lane);
  }
}

template <bool WithVariance>
HWY_NOINLINE void accumulate_runs(const Tile& tile, const std::uint16_t* HWY_RESTRICT counts,
                                  float variance_floor, double* HWY_RESTRICT signal,
                                  double* HWY_RESTRICT variance) {
  const Floats floor = hn::Set(FloatTag(), variance_floor);
  const std::uint16_t* pixel = tile.pixels.data();
  const float* weight = tile.weights.data();
  for (const Run run : tile.runs) {
    RunSums first;
    for (std::size_t v = 0; v < kFloatVectors; ++v)
      first.signal[v] = first.variance[v] = hn::Zero(FloatTag());
    RunSums second = first;
    const std::uint16_t* const end = pixel + std::size_t{2} * run.pairs;
    do {
      add_entry<WithVariance>(counts + pixel[0] * kLanes, weight[0], floor, first);
      add_entry<WithVariance>(counts + pixel[1] * kLanes, weight[1], floor, second);
      pixel += 2;
      weight += 2;
    } while (pixel != end);
    flush_run(first.signal, second.signal, signal + run.bin * kLanes);
    if constexpr (WithVariance)
      flush_run(first.variance, second.variance, variance + run.bin * kLanes);
  }
}

inline void accumulate_tile(const Tile& tile, const std::uint16_t* counts, float variance_floor,
                            double* signal, double* variance) {
  (variance == nullptr ? accumulate_runs<false>
                       : accumulate_runs<true>)(tile, counts, variance_floor, signal, variance);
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
