// Applies a tile's weights to the counts of all lanes: one multiply-add a weight, and no gather.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_ACCUMULATE_TILE_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_ACCUMULATE_TILE_INL_HPP
#undef RINGFOLD_ENGINE_CPU_ACCUMULATE_TILE_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_ACCUMULATE_TILE_INL_HPP
#endif

#include <hwy/highway.h>

#include <array>

#include "engine/cpu/accumulate_spans-inl.hpp"
#include "engine/cpu/lane_vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

/// The sums of the first, or the second, entries of a run's pairs.
struct RunSums {
  // A constructor that the compiler wrote would not be built for this instruction set.
  HWY_INLINE RunSums() {
    for (std::size_t v = 0; v < kFloatVectors; ++v) signal[v] = variance[v] = hn::Zero(FloatTag());
  }

  Floats signal[kFloatVectors];
  Floats variance[kFloatVectors];
};

template <Variance Kind>
HWY_INLINE void add_entry(const std::uint16_t* counts, float weight, RunSums& sums) {
  const FloatTag d;
  const Floats c = hn::Set(d, weight);
  for (std::size_t v = 0; v < kFloatVectors; ++v) {
    const Floats count = load_counts(counts + v * kFloatLanes);
    sums.signal[v] = hn::MulAdd(c, count, sums.signal[v]);
    if constexpr (Kind != Variance::none) {
      const Floats share = Kind == Variance::of_counts
                               ? hn::Mul(c, count)
                               : hn::MulSub(c, hn::Max(count, hn::Set(d, 1.0F)), c);
      sums.variance[v] = hn::MulAdd(c, share, sums.variance[v]);
    }
  }
}

template <Variance Kind>
HWY_NOINLINE void accumulate_pairs(const Tile& tile, const std::uint16_t* HWY_RESTRICT counts,
                                   double* HWY_RESTRICT signal, double* HWY_RESTRICT variance) {
  const std::uint16_t* place = tile.places.data();
  const float* weight = tile.weights.data();
  for (const Run run : tile.runs) {
    prefetch_entries<1>(tile, static_cast<std::size_t>(weight - tile.weights.data()));
    RunSums first;
    RunSums second;
    const std::uint16_t* const end = place + std::size_t{2} * run.steps;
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

template <Variance Kind>
HWY_INLINE void accumulate_as(const Tile& tile, const std::uint16_t* counts, double* signal,
                              double* variance) {
  static constexpr std::array kBySpanBins{accumulate_pairs<Kind>, accumulate_spans<Kind, 2>,
                                          accumulate_spans<Kind, 3>, accumulate_spans<Kind, 4>};
  static_assert(kBySpanBins.size() == kMostSpanBins);
  kBySpanBins[tile.span_bins - 1](tile, counts, signal, variance);
}

inline void accumulate_tile(const Tile& tile, const std::uint16_t* counts, float variance_floor,
                            double* signal, double* variance) {
  if (variance == nullptr) {
    accumulate_as<Variance::none>(tile, counts, signal, variance);
  } else if (variance_floor == 0) {
    accumulate_as<Variance::of_counts>(tile, counts, signal, variance);
  } else {
    accumulate_as<Variance::above_one>(tile, counts, signal, variance);
  }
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
