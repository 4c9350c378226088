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

template <bool Wide, Variance Kind>
HWY_INLINE void add_entry(const std::uint16_t* counts, std::size_t place, float weight,
                          float variance_floor, RunSums& sums) {
  const FloatTag d;
  const Floats c = hn::Set(d, weight);
  for (std::size_t v = 0; v < kFloatVectors; ++v) {
    const Floats count = load_values<Wide>(d, counts + v * kFloatLanes, place);
    sums.signal[v] = hn::MulAdd(c, count, sums.signal[v]);
    if constexpr (Kind != Variance::none) {
      const Floats floor = hn::Set(d, variance_floor);
      const Floats above =
          Kind == Variance::of_counts ? count : Floats(hn::Sub(hn::Max(count, floor), floor));
      sums.variance[v] = hn::MulAdd(c, hn::Mul(c, above), sums.variance[v]);
    }
  }
}

template <bool Wide, Variance Kind>
HWY_NOINLINE void accumulate_pairs(const Tile& tile, const std::uint16_t* HWY_RESTRICT counts,
                                   float variance_floor, double* HWY_RESTRICT signal,
                                   double* HWY_RESTRICT variance) {
  const std::uint16_t* place = tile.places.data();
  const float* weight = tile.weights.data();
  const float* const weights_end = weight + tile.weights.size();
  const bool prefetches = !tile.are_sums_cached;
  for (const Run& run : tile.runs) {
    if (prefetches) prefetch_sums<Kind>(tile, run, signal, variance);
    prefetch_entries<1>(place, weight, weights_end);
    RunSums first;
    RunSums second;
    const std::uint16_t* const end = place + std::size_t{2} * run.steps;
    do {
      add_entry<Wide, Kind>(counts, place[0], weight[0], variance_floor, first);
      add_entry<Wide, Kind>(counts, place[1], weight[1], variance_floor, second);
      place += 2;
      weight += 2;
    } while (place != end);
    const std::size_t first_slot = run.bin * kLanes;
    for (std::size_t v = 0; v < kFloatVectors; ++v) {
      const std::size_t slot = first_slot + v * kFloatLanes;
      add_widened(hn::Add(first.signal[v], second.signal[v]), signal + slot);
      if constexpr (Kind != Variance::none)
        add_widened(hn::Add(first.variance[v], second.variance[v]), variance + slot);
    }
  }
}

template <bool Wide, Variance Kind>
HWY_INLINE auto accumulator_for(const Tile& tile) {
  static constexpr std::array kBySpanBins{
      accumulate_pairs<Wide, Kind>, accumulate_spans<Wide, Kind, 2>,
      accumulate_spans<Wide, Kind, 3>, accumulate_spans<Wide, Kind, 4>};
  static_assert(kBySpanBins.size() == kMostSpanBins);
  return kBySpanBins[tile.span_bins - 1];
}

inline void accumulate_tile(const Tile& tile, TileValues values, float variance_floor,
                            double* signal, double* variance) {
  using enum Variance;
  const auto accumulate = [&] {
    if (variance == nullptr)
      return values.is_wide ? accumulator_for<true, none>(tile)
                            : accumulator_for<false, none>(tile);
    if (values.is_wide) return accumulator_for<true, above_floor>(tile);
    return variance_floor == 0 ? accumulator_for<false, of_counts>(tile)
                               : accumulator_for<false, above_floor>(tile);
  }();
  accumulate(tile, values.words, variance_floor, signal, variance);
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
