// Sums a tile of spans: a pixel's counts are converted once for all the bins that share it.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_ACCUMULATE_SPANS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_ACCUMULATE_SPANS_INL_HPP
#undef RINGFOLD_ENGINE_CPU_ACCUMULATE_SPANS_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_ACCUMULATE_SPANS_INL_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <span>

#include "engine/cpu/lane_vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

/// The squares of a tile's weights, for a kernel that goes through them in order.
class SquaredWeights {
 public:
  explicit SquaredWeights(const Tile& tile) : weights_(tile.weights) {}

  HWY_INLINE const float* from(const float* current, std::size_t count) {
    const auto first = static_cast<std::size_t>(current - weights_.data());
    if (first + count > end_) {
      first_ = first;
      end_ = std::min(first + kSquaredWeights, weights_.size());
      const float* HWY_RESTRICT weight = weights_.data() + first;
      for (std::size_t i = 0; i < end_ - first; ++i) squares_[i] = weight[i] * weight[i];
    }
    return squares_ + (first - first_);
  }

 private:
  std::span<const float> weights_;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
  alignas(64) float squares_[kSquaredWeights]{};
};

/// Adds a run's sums to those that the runs before have handed on, and returns its own bin's.
template <std::size_t Bins>
HWY_INLINE Floats hand_on(const Floats (&own)[Bins], Floats (&handed)[Bins - 1]) {
  const Floats complete = hn::Add(handed[0], own[0]);
  for (std::size_t i = 1; i < Bins - 1; ++i) handed[i - 1] = hn::Add(handed[i], own[i]);
  handed[Bins - 2] = own[Bins - 1];
  return complete;
}

/// For `Vectors` vectors of lanes, at which all three pointers start.
template <bool Wide, Variance Kind, std::size_t Bins, std::size_t Vectors>
HWY_INLINE void accumulate_span_lanes(const Tile& tile, const std::uint16_t* HWY_RESTRICT counts,
                                      float variance_floor, double* HWY_RESTRICT signal,
                                      double* HWY_RESTRICT variance, bool prefetches) {
  static_assert(Bins * longest_span_run(Bins) <= kSquaredWeights);
  const FloatTag d;
  const Floats floor = hn::Set(d, variance_floor);
  const std::uint16_t* place = tile.places.data();
  const float* weight = tile.weights.data();
  const float* const weights_end = weight + tile.weights.size();
  SquaredWeights squares(tile);
  Floats handed_signal[Vectors][Bins - 1];
  Floats handed_variance[Vectors][Bins - 1];
  for (std::size_t v = 0; v < Vectors; ++v) {
    for (std::size_t i = 0; i < Bins - 1; ++i)
      handed_signal[v][i] = handed_variance[v][i] = hn::Zero(d);
  }
  for (const Run& run : tile.runs) {
    if (prefetches) prefetch_sums<Kind>(tile, run, signal, variance);
    prefetch_entries<Bins>(place, weight, weights_end);
    const float* square = nullptr;
    if constexpr (Kind != Variance::none) square = squares.from(weight, run.steps * Bins);
    Floats own_signal[Vectors][Bins];
    Floats own_variance[Vectors][Bins];
    for (std::size_t v = 0; v < Vectors; ++v) {
      for (std::size_t i = 0; i < Bins; ++i) own_signal[v][i] = own_variance[v][i] = hn::Zero(d);
    }
    for (const std::uint16_t* end = place + run.steps; place != end; ++place, weight += Bins) {
      for (std::size_t v = 0; v < Vectors; ++v) {
        const Floats count = load_values<Wide>(d, counts + v * kFloatLanes, *place);
        for (std::size_t i = 0; i < Bins; ++i)
          own_signal[v][i] = hn::MulAdd(hn::Set(d, weight[i]), count, own_signal[v][i]);
        if constexpr (Kind != Variance::none) {
          const Floats above =
              Kind == Variance::of_counts ? count : Floats(hn::Sub(hn::Max(count, floor), floor));
          for (std::size_t i = 0; i < Bins; ++i)
            own_variance[v][i] = hn::MulAdd(hn::Set(d, square[i]), above, own_variance[v][i]);
        }
      }
      if constexpr (Kind != Variance::none) square += Bins;
    }
    const std::size_t first_slot = run.bin * kLanes;
    for (std::size_t v = 0; v < Vectors; ++v) {
      const std::size_t slot = first_slot + v * kFloatLanes;
      add_widened(hand_on(own_signal[v], handed_signal[v]), signal + slot);
      if constexpr (Kind != Variance::none)
        add_widened(hand_on(own_variance[v], handed_variance[v]), variance + slot);
    }
  }
}

template <bool Wide, Variance Kind, std::size_t Bins>
HWY_NOINLINE void accumulate_spans(const Tile& tile, const std::uint16_t* counts,
                                   float variance_floor, double* signal, double* variance) {
  // Narrow vectors take the lanes in turns, so that a run's sums stay in registers.
  constexpr std::size_t kSums = Kind == Variance::none ? Bins : 2 * Bins;
  constexpr std::size_t kVectors =
      std::min(kFloatVectors, std::bit_floor(kSpanAccumulators / kSums));
  for (std::size_t lane = 0; lane < kLanes; lane += kVectors * kFloatLanes) {
    accumulate_span_lanes<Wide, Kind, Bins, kVectors>(
        tile, counts + lane, variance_floor, signal + lane,
        Kind == Variance::none ? nullptr : variance + lane, lane == 0 && !tile.are_sums_cached);
  }
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
