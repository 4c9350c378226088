// Adds a tile to the sums from which azimuthal errors follow, in float64.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_ACCUMULATE_SCATTER_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_ACCUMULATE_SCATTER_INL_HPP
#undef RINGFOLD_ENGINE_CPU_ACCUMULATE_SCATTER_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_ACCUMULATE_SCATTER_INL_HPP
#endif

#include <hwy/highway.h>

#include <array>

#include "engine/cpu/lane_vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

template <bool Wide, std::size_t Bins>
HWY_NOINLINE void accumulate_scatter_of(const Tile& tile, const std::uint16_t* HWY_RESTRICT words,
                                        const float* normalizations, const float* darks,
                                        double* HWY_RESTRICT sums) {
  const hn::CappedTag<double, 8> d;
  const hn::Rebind<float, decltype(d)> narrow;
  // Without a dark, every pixel reads the same 0.
  static constexpr float kNoDark = 0;
  const std::size_t dark_mask = darks != nullptr ? ~std::size_t{0} : 0;
  if (darks == nullptr) darks = &kNoDark;

  for (std::size_t lane = 0; lane < kLanes; lane += hn::Lanes(d)) {
    SizedVec<decltype(d)> open[Bins][kScatterSums];
    for (auto& own : open) own[0] = own[1] = own[2] = hn::Zero(d);
    const std::uint16_t* place = tile.places.data();
    const float* weight = tile.weights.data();
    const float* const weights_end = weight + tile.weights.size();
    for (const Run run : tile.runs) {
      if (lane == 0) prefetch_entries<Bins>(place, weight, weights_end);
      const std::uint16_t* const end = place + (Bins == 1 ? 2 : 1) * std::size_t{run.steps};
      for (; place != end; ++place, weight += Bins) {
        const std::size_t pixel = pixel_of(*place);
        const auto signal = hn::Sub(load_values<Wide>(narrow, words + lane, *place),
                                    hn::Set(narrow, darks[pixel & dark_mask]));
        const auto x = hn::PromoteTo(d, hn::Div(signal, hn::Set(narrow, normalizations[pixel])));
        for (std::size_t i = 0; i < Bins; ++i) {
          const auto omega = hn::PromoteTo(d, hn::Set(narrow, weight[i]));
          const auto omega_x = hn::Mul(omega, x);
          open[i][0] = hn::Add(open[i][0], omega_x);
          open[i][1] = hn::MulAdd(omega, omega_x, open[i][1]);
          open[i][2] = hn::MulAdd(omega_x, omega_x, open[i][2]);
        }
      }
      for (std::size_t sum = 0; sum < kScatterSums; ++sum) {
        double* total = sums + (run.bin * kScatterSums + sum) * kLanes + lane;
        hn::Store(hn::Add(hn::Load(d, total), open[0][sum]), d, total);
        for (std::size_t i = 1; i < Bins; ++i) open[i - 1][sum] = open[i][sum];
        open[Bins - 1][sum] = hn::Zero(d);
      }
    }
  }
}

template <bool Wide>
HWY_INLINE auto scatter_accumulator_for(const Tile& tile) {
  static constexpr std::array kBySpanBins{
      accumulate_scatter_of<Wide, 1>, accumulate_scatter_of<Wide, 2>,
      accumulate_scatter_of<Wide, 3>, accumulate_scatter_of<Wide, 4>};
  static_assert(kBySpanBins.size() == kMostSpanBins);
  return kBySpanBins[tile.span_bins - 1];
}

inline void accumulate_scatter(const Tile& tile, TileValues values, const float* normalizations,
                               const float* darks, double* sums) {
  // The runs read these in no order that the processor could foresee.
  constexpr std::size_t kLinePixels = kCacheLineBytes / sizeof(float);
  for (std::size_t pixel = 0; pixel < kTilePixels; pixel += kLinePixels) {
    __builtin_prefetch(normalizations + pixel, 0, 2);
    if (darks != nullptr) __builtin_prefetch(darks + pixel, 0, 2);
  }
  (values.is_wide ? scatter_accumulator_for<true>(tile) : scatter_accumulator_for<false>(tile))(
      tile, values.words, normalizations, darks, sums);
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
