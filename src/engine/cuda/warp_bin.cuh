// The `Bin` of reduce_bin for a warp. Thread t has the bin's pixels t, t + 32 and so on.
#pragma once

#include <algorithm>
#include <limits>

#include "engine/bin_statistics.hpp"
#include "engine/cuda/kernels.hpp"
#include "engine/cuda/warp_selection.cuh"

namespace ringfold::cuda {

inline constexpr float kDropped = std::numeric_limits<float>::quiet_NaN();

/// `Values` holds one frame's, by the plan's entries:
///   fetch(entry)        starts to load a pixel
///   raw_of(fetched)     its value as it is stored, or NaN for an invalid one
///   variance_of(entry)  for ErrorModel::variance
template <class Values>
class WarpBin {
 public:
  /// `list` is only needed for quantiles.
  __device__ WarpBin(const DeviceBins& plan, const Statistic& statistic, unsigned bin,
                     Values values, CandidateList* list)
      : plan_(plan),
        statistic_(statistic),
        values_(values),
        list_(list),
        first_entry_(plan.first_entry[bin]),
        count_(plan.first_entry[bin + 1] - first_entry_) {}

  [[nodiscard]] __device__ unsigned count() const { return count_; }

  [[nodiscard]] __device__ __forceinline__ Moments measure(ValueWindow window,
                                                           double centre) const {
    Moments own{centre};
    const auto add = [&](const Pixel& pixel, float c) {
      if (!(pixel.x >= window.low && pixel.x <= window.high) || !is_kept(pixel)) return;
      const double omega = c * pixel.normalization;
      const double omega2 = omega * omega;
      const double omega_d = omega * (pixel.x - centre);
      own.lowest = fminf(own.lowest, pixel.x);
      own.highest = fmaxf(own.highest, pixel.x);
      own.count += c;
      own.weight += omega;
      own.weight_d += omega_d;
      own.weight2 += omega2;
      own.weight2_d = fma(omega, omega_d, own.weight2_d);
      own.weight2_d2 = fma(omega_d, omega_d, own.weight2_d2);
      own.weight3 = fma(omega2, omega, own.weight3);
      if (statistic_.uses_pixel_variance())
        own.variance = fma(double{c} * c, double{variance_of(pixel)}, own.variance);
    };
    // A median keeps one pixel, and its key says where that is.
    const bool keeps_one = first_kept_ == last_kept_;
    const unsigned place = keeps_one ? static_cast<unsigned>(first_kept_) : 0;
    for_each({place, keeps_one && place < count_ ? place + 1 : count_, 1}, plan_.weights, add);
    return {centre,
            warp_sum(own.count),
            warp_sum(own.weight),
            warp_sum(own.weight_d),
            warp_sum(own.weight2),
            warp_sum(own.weight2_d),
            warp_sum(own.weight2_d2),
            warp_sum(own.weight3),
            warp_sum(own.variance),
            warp_min(own.lowest),
            warp_max(own.highest)};
  }

  [[nodiscard]] __device__ __forceinline__ bool holds_whole_counts() {
    if (knows_of_counts_) return holds_whole_counts_;
    bool has_others = false;
    for_each({0, count_, 1}, plan_.weights, [&](const Pixel& pixel, float /*c*/) {
      has_others |= pixel.is_valid && !is_whole_count(pixel.x, pixel.normalization, pixel.dark);
    });
    knows_of_counts_ = true;
    return holds_whole_counts_ = __ballot_sync(kWholeWarp, has_others) == 0;
  }

  /// Also finds what `weigh` returns, which saves a pass.
  [[nodiscard]] __device__ __forceinline__ std::uint64_t total_share() {
    std::uint64_t total = 0;
    BinWeights own;
    for_each({0, count_, 1}, plan_.shares, [&](const Pixel& pixel, std::uint32_t share) {
      const float c = __ldg(plan_.weights + first_entry_ + std::min(pixel.place, count_ - 1));
      const float kept_c = pixel.is_valid ? c : 0;
      const double omega = kept_c * pixel.normalization;
      total += pixel.is_valid ? share : 0;
      own.count += kept_c;
      own.weight += omega;
      own.weight2 = fma(omega, omega, own.weight2);
    });
    weights_ = {warp_sum(own.count), warp_sum(own.weight), warp_sum(own.weight2)};
    return total_share_ = warp_sum(total);
  }

  [[nodiscard]] __device__ BinWeights weigh() const { return weights_; }

  [[nodiscard]] __device__ __forceinline__ RankedPixel first_reaching(std::uint64_t share) const {
    return WarpSelection<WarpBin>(*this, total_share_, *list_).first_reaching(share);
  }

  __device__ void keep(SortKey first, SortKey last) {
    first_kept_ = first;
    last_kept_ = last;
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_key(unsigned step, Visit visit) const {
    for_each({0, count_, step}, plan_.shares, [&](const Pixel& pixel, std::uint32_t share) {
      visit(pixel.is_valid, sort_key(pixel.x, pixel.place), share);
    });
  }

 private:
  /// A thread asks for this many of its pixels before it waits for any.
  static constexpr unsigned kPixelsAtOnce = 4;

  struct Places {
    unsigned begin;
    unsigned end;
    unsigned step;
  };

  struct Pixel {
    unsigned place;
    /// This is false beyond the last place too. Then x is NaN.
    bool is_valid;
    float x;
    float raw;
    float normalization;
    float dark;
  };

  /// Calls `visit(pixel, its element of the plan's array)` on the whole warp.
  template <class T, class Visit>
  __device__ __forceinline__ void for_each(Places places, const T* array, Visit visit) const {
#pragma unroll 1
    for (unsigned first = places.begin; first < places.end;
         first += kPixelsAtOnce * kWarpThreads * places.step) {
      Pixel pixels[kPixelsAtOnce];
      decltype(values_.fetch(0)) fetched[kPixelsAtOnce];
      T elements[kPixelsAtOnce];
#pragma unroll
      for (unsigned k = 0; k < kPixelsAtOnce; ++k) {
        pixels[k].place = first + (k * kWarpThreads + own_lane()) * places.step;
        const unsigned entry = first_entry_ + std::min(pixels[k].place, places.end - 1);
        fetched[k] = values_.fetch(entry);
        pixels[k].normalization = __ldg(plan_.normalizations + entry);
        pixels[k].dark = plan_.darks != nullptr ? __ldg(plan_.darks + entry) : 0;
        elements[k] = __ldg(array + entry);
      }
#pragma unroll
      for (unsigned k = 0; k < kPixelsAtOnce; ++k) {
        Pixel& pixel = pixels[k];
        pixel.raw = values_.raw_of(fetched[k]);
        pixel.is_valid = pixel.place < places.end && !isnan(pixel.raw);
        const float x = (pixel.raw - pixel.dark) / pixel.normalization;
        pixel.x = pixel.is_valid ? x : kDropped;
        visit(pixel, elements[k]);
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ bool is_kept(const Pixel& pixel) const {
    if (statistic_.rejection != Rejection::quantiles) return true;
    const SortKey key = sort_key(pixel.x, pixel.place);
    return key >= first_kept_ && key <= last_kept_;
  }

  [[nodiscard]] __device__ __forceinline__ float variance_of(const Pixel& pixel) const {
    return statistic_.error_model == ErrorModel::variance
               ? values_.variance_of(first_entry_ + pixel.place)
               : fmaxf(pixel.raw, statistic_.variance_floor());
  }

  const DeviceBins& plan_;
  const Statistic& statistic_;
  Values values_;
  CandidateList* list_;
  unsigned first_entry_;
  unsigned count_;

  SortKey first_kept_ = 0;
  SortKey last_kept_ = ~SortKey{0};
  std::uint64_t total_share_ = 0;
  BinWeights weights_;
  bool knows_of_counts_ = false;
  bool holds_whole_counts_ = false;
};

}  // namespace ringfold::cuda
