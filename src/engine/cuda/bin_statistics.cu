// Plain frames to the sums of a pattern that is not additive: the pixels' values are gathered bin
// by bin, and then a warp takes each bin of each frame through reduce_bin.
#include <algorithm>
#include <limits>

#include "engine/bin_statistics.hpp"
#include "engine/cuda/kernels.hpp"
#include "engine/cuda/launch.cuh"

namespace ringfold::cuda {
namespace {

constexpr unsigned kGatherThreads = 256;
constexpr unsigned kBinThreads = 4 * kWarpThreads;
[[maybe_unused]] constexpr unsigned kBinBlocksAtOnce = 8;
constexpr float kDropped = std::numeric_limits<float>::quiet_NaN();

/// One thread for each entry. `variances` is null if the error model has none.
template <class T>
__global__ void __launch_bounds__(kGatherThreads)
    gather_values(DeviceBins plan, DeviceFrames frames, PixelRule<T> rule,
                  float* __restrict__ values, float* __restrict__ variances) {
  const unsigned entry = blockIdx.x * kGatherThreads + threadIdx.x;
  if (entry >= plan.entries) return;
  const unsigned pixel = plan.pixels[entry];
  const float normalization = plan.normalizations[entry];
  const float dark = plan.darks != nullptr ? plan.darks[entry] : 0;
#pragma unroll 4
  for (unsigned frame = 0; frame < frames.count; ++frame) {
    const std::uint8_t* bytes = frames.pixels + frame * frames.stride_bytes;
    const T raw = __ldg(reinterpret_cast<const T*>(bytes) + pixel);
    bool valid = rule.valid(raw);
    float variance = fmaxf(static_cast<float>(raw), plan.statistic.variance_floor());
    if (plan.statistic.error_model == ErrorModel::variance) {
      variance = reinterpret_cast<const float*>(frames.variances +
                                                frame * frames.variance_stride_bytes)[pixel];
      valid = valid && usable_variance(variance);
    }
    if (valid) note_suspicion(rule, raw, frames.flags[frame]);
    const std::size_t place = std::size_t{frame} * plan.entries + entry;
    values[place] = valid ? (static_cast<float>(raw) - dark) / normalization : kDropped;
    if (variances != nullptr) variances[place] = variance;
  }
}

/// Every thread of the warp gets the same bits.
template <class T, class Combine>
__device__ __forceinline__ T over_warp(T value, Combine combine) {
#pragma unroll
  for (int distance = kWarpThreads / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, distance));
  return value;
}

template <class T>
__device__ __forceinline__ T warp_sum(T value) {
  return over_warp(value, [](T left, T right) { return left + right; });
}

template <class T>
__device__ __forceinline__ T warp_min(T value) {
  return over_warp(value, [](T left, T right) { return left < right ? left : right; });
}

/// The `Bin` of reduce_bin. Thread t of a warp has the pixels t, t + 32 and so on.
struct WarpBin {
  unsigned count;
  float* values;
  const float* variances;
  const float* weights;
  const float* normalizations;
  const float* darks;
  const std::uint32_t* shares;

  [[nodiscard]] __device__ Moments measure(ValueWindow window, double centre) const {
    Moments own{centre};
#pragma unroll 4
    for (unsigned i = threadIdx.x % kWarpThreads; i < count; i += kWarpThreads) {
      const float x = values[i];
      const float c = weights[i];
      const double omega = c * normalizations[i];
      const float variance = variances != nullptr ? variances[i] : 0;
      if (!(x >= window.low && x <= window.high)) continue;
      const double omega_d = omega * (x - centre);
      own.lowest = fminf(own.lowest, x);
      own.highest = fmaxf(own.highest, x);
      own.count += c;
      own.weight += omega;
      own.weight_d += omega_d;
      own.weight2 = fma(omega, omega, own.weight2);
      own.weight2_d = fma(omega, omega_d, own.weight2_d);
      own.weight2_d2 = fma(omega_d, omega_d, own.weight2_d2);
      own.weight3 = fma(omega * omega, omega, own.weight3);
      if (variances != nullptr) own.variance = fma(double{c} * c, double{variance}, own.variance);
    }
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
            -warp_min(-own.highest)};
  }

  [[nodiscard]] __device__ bool holds_whole_counts() const {
    unsigned others = 0;
    for (unsigned i = threadIdx.x % kWarpThreads; i < count; i += kWarpThreads) {
      const float dark = darks != nullptr ? darks[i] : 0;
      others += isnan(values[i]) || is_whole_count(values[i], normalizations[i], dark) ? 0 : 1;
    }
    return warp_sum(others) == 0;
  }

  [[nodiscard]] __device__ std::uint64_t total_share() const {
    std::uint64_t total = 0;
    for (unsigned i = threadIdx.x % kWarpThreads; i < count; i += kWarpThreads)
      total += isnan(values[i]) ? 0 : shares[i];
    return warp_sum(total);
  }

  /// A quickselect by weight that moves nothing. Each pass weighs what lies below the pivot, and
  /// draws the next pivot from either side.
  [[nodiscard]] __device__ RankedPixel first_reaching(std::uint64_t share) const {
    constexpr std::uint64_t kNoLot = ~std::uint64_t{0};
    SortKey lowest = 0;
    SortKey highest = ~SortKey{0};
    // No pixel has this key, so the first pass only draws.
    SortKey pivot = 0;
    std::uint64_t pivot_share = 0;
    for (;;) {
      std::uint64_t before = 0;
      std::uint64_t lot_below = kNoLot;
      std::uint64_t lot_above = kNoLot;
#pragma unroll 4
      for (unsigned i = threadIdx.x % kWarpThreads; i < count; i += kWarpThreads) {
        const float x = values[i];
        const unsigned own_share = shares[i];
        if (isnan(x)) continue;
        const SortKey key = sort_key(x, i);
        const std::uint64_t lot = std::uint64_t{(i + 1) * 0x9E3779B1U} << 32 | i;
        if (key < pivot) before += own_share;
        if (key < pivot && key > lowest && lot < lot_below) lot_below = lot;
        if (key > pivot && key < highest && lot < lot_above) lot_above = lot;
      }
      before = warp_sum(before);
      const std::uint64_t after = before + pivot_share;
      if (share > before && share <= after) return {pivot, before, after};
      (share > after ? lowest : highest) = pivot;
      const auto place = static_cast<unsigned>(warp_min(share > after ? lot_above : lot_below));
      pivot = sort_key(values[place], place);
      pivot_share = shares[place];
    }
  }

  __device__ void keep(SortKey first, SortKey last) const {
    __syncwarp();
    for (unsigned i = threadIdx.x % kWarpThreads; i < count; i += kWarpThreads) {
      const SortKey key = sort_key(values[i], i);
      if (key < first || key > last) values[i] = kDropped;
    }
  }
};

/// A bin's frames are neighbours, and share its weights in the cache. With a kernel for each
/// rejection, the registers of the others do not cost it warps.
template <Rejection kRejection>
__global__ void __launch_bounds__(kBinThreads, kBinBlocksAtOnce)
    reduce_bins(DeviceBins plan, unsigned frame_count, float* values, const float* variances,
                DeviceSums sums) {
  const unsigned task = blockIdx.x * (kBinThreads / kWarpThreads) + threadIdx.x / kWarpThreads;
  const unsigned bin = task / frame_count;
  const unsigned frame = task % frame_count;
  if (bin >= plan.bins) return;
  const unsigned first = plan.first_entry[bin];
  const std::size_t place = std::size_t{frame} * plan.entries + first;
  WarpBin pixels{plan.first_entry[bin + 1] - first,
                 values + place,
                 variances != nullptr ? variances + place : nullptr,
                 plan.weights + first,
                 plan.normalizations + first,
                 plan.darks != nullptr ? plan.darks + first : nullptr,
                 plan.shares != nullptr ? plan.shares + first : nullptr};
  Statistic statistic = plan.statistic;
  statistic.rejection = kRejection;
  const BinTotals totals = reduce_bin(pixels, statistic);
  if (threadIdx.x % kWarpThreads != 0) return;
  float* own = sums.values + frame * sums.frame_stride + bin;
#pragma unroll
  for (unsigned kind = 0; kind < kAllSumKinds; ++kind) {
    if (kind < plan.statistic.sum_kinds()) own[kind * plan.bins] = totals[kind];
  }
}

auto bin_kernel(Rejection rejection) {
  if (rejection == Rejection::clipping) return &reduce_bins<Rejection::clipping>;
  return rejection == Rejection::quantiles ? &reduce_bins<Rejection::quantiles>
                                           : &reduce_bins<Rejection::none>;
}

}  // namespace

cudaError_t load_bin_kernels() {
  for (const Rejection rejection : {Rejection::none, Rejection::clipping, Rejection::quantiles}) {
    if (const cudaError_t status = load(bin_kernel(rejection)); status != cudaSuccess)
      return status;
  }
  return for_each_pixel_type([](auto zero) { return load(gather_values<decltype(zero)>); });
}

cudaError_t enqueue_sums(const DeviceBins& plan, const DeviceFrames& frames, PixelType type,
                         const InvalidPixels& invalid, float* scratch, const DeviceSums& sums,
                         cudaStream_t stream) {
  float* variances = plan.statistic.uses_pixel_variance()
                         ? scratch + std::size_t{frames.count} * plan.entries
                         : nullptr;
  const cudaError_t status = visit_pixel_type(type, [&](auto zero) {
    using T = decltype(zero);
    return launch(gather_values<T>, blocks_for(plan.entries, kGatherThreads), kGatherThreads,
                  stream, plan, frames, make_pixel_rule<T>(invalid), scratch, variances);
  });
  if (status != cudaSuccess) return status;
  return launch(bin_kernel(plan.statistic.rejection),
                blocks_for(std::size_t{plan.bins} * frames.count, kBinThreads / kWarpThreads),
                kBinThreads, stream, plan, frames.count, scratch, variances, sums);
}

}  // namespace ringfold::cuda
