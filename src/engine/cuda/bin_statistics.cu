// Plain frames to the sums of a pattern that is not additive: a warp takes each bin of each frame
// through reduce_bin. Where that takes several passes, the pixels are first gathered bin by bin.
#include <algorithm>

#include "engine/cuda/kernels.hpp"
#include "engine/cuda/launch.cuh"
#include "engine/cuda/warp_bin.cuh"

namespace ringfold::cuda {
namespace {

constexpr unsigned kGatherThreads = 256;
/// A thread asks for its pixel in this many frames before it waits for any.
constexpr unsigned kGatheredAtOnce = 8;
constexpr unsigned kBinWarps = 4;
[[maybe_unused]] constexpr unsigned kBinBlocksAtOnce = 8;

/// The `Values` of a WarpBin, in the frame itself.
template <class T>
struct FrameValues {
  struct Fetched {
    T raw;
    float variance;
  };

  const DeviceBins& plan;
  const DeviceFrames& frames;
  const PixelRule<T>& rule;
  unsigned frame;

  [[nodiscard]] __device__ __forceinline__ Fetched fetch(unsigned entry) const {
    const auto* pixels = reinterpret_cast<const T*>(frames.pixels + frame * frames.stride_bytes);
    return {__ldg(pixels + __ldg(plan.pixels + entry)),
            plan.statistic.error_model == ErrorModel::variance ? variance_of(entry) : 0};
  }

  [[nodiscard]] __device__ __forceinline__ float raw_of(Fetched pixel) const {
    if (!rule.valid(pixel.raw) || !usable_variance(pixel.variance)) return kDropped;
    note_suspicion(rule, pixel.raw, frames.flags[frame]);
    return static_cast<float>(pixel.raw);
  }

  [[nodiscard]] __device__ __forceinline__ float variance_of(unsigned entry) const {
    const std::uint8_t* variances = frames.variances + frame * frames.variance_stride_bytes;
    return __ldg(reinterpret_cast<const float*>(variances) + __ldg(plan.pixels + entry));
  }
};

/// The same, once they are gathered.
struct GatheredValues {
  const float* raws;
  const float* variances;

  [[nodiscard]] __device__ float fetch(unsigned entry) const { return __ldg(raws + entry); }
  [[nodiscard]] __device__ static float raw_of(float fetched) { return fetched; }
  [[nodiscard]] __device__ float variance_of(unsigned entry) const { return variances[entry]; }
};

/// One thread for each entry. `variances` is only written if they are given.
template <class T>
__global__ void __launch_bounds__(kGatherThreads)
    gather_values(DeviceBins plan, DeviceFrames frames, PixelRule<T> rule, float* __restrict__ raws,
                  float* __restrict__ variances) {
  const unsigned entry = blockIdx.x * kGatherThreads + threadIdx.x;
  if (entry >= plan.entries) return;
  for (unsigned first = 0; first < frames.count; first += kGatheredAtOnce) {
    const auto values = [&](unsigned f) {
      return FrameValues<T>{plan, frames, rule, std::min(first + f, frames.count - 1)};
    };
    typename FrameValues<T>::Fetched fetched[kGatheredAtOnce];
#pragma unroll
    for (unsigned f = 0; f < kGatheredAtOnce; ++f) fetched[f] = values(f).fetch(entry);
#pragma unroll
    for (unsigned f = 0; f < kGatheredAtOnce; ++f) {
      if (first + f >= frames.count) break;
      const std::size_t place = std::size_t{first + f} * plan.entries + entry;
      raws[place] = values(f).raw_of(fetched[f]);
      if (plan.statistic.error_model == ErrorModel::variance)
        variances[place] = fetched[f].variance;
    }
  }
}

/// A bin's frames are neighbours, and share its weights in the cache. With the rejection as a
/// constant, the registers of the others do not cost a kernel warps.
template <Rejection kRejection, class ValuesOf>
__device__ __forceinline__ void reduce_own_bin(const DeviceBins& plan, unsigned frame_count,
                                               const DeviceSums& sums, ValuesOf values_of) {
  const unsigned warp = threadIdx.x / kWarpThreads;
  const unsigned bin = (blockIdx.x * kBinWarps + warp) / frame_count;
  const unsigned frame = (blockIdx.x * kBinWarps + warp) % frame_count;
  if (bin >= plan.bins) return;
  CandidateList* list = nullptr;
  if constexpr (kRejection == Rejection::quantiles) {
    __shared__ CandidateList lists[kBinWarps];
    list = &lists[warp];
  }
  Statistic statistic = plan.statistic;
  statistic.rejection = kRejection;
  WarpBin<decltype(values_of(frame))> pixels(plan, statistic, bin, values_of(frame), list);
  const BinTotals totals = reduce_bin(pixels, statistic);
  if (own_lane() != 0) return;
  float* own = sums.values + frame * sums.frame_stride + bin;
#pragma unroll
  for (unsigned kind = 0; kind < kAllSumKinds; ++kind) {
    if (kind < statistic.sum_kinds()) own[kind * plan.bins] = totals[kind];
  }
}

template <class T>
__global__ void __launch_bounds__(kBinWarps* kWarpThreads, kBinBlocksAtOnce)
    reduce_in_frames(DeviceBins plan, DeviceFrames frames, PixelRule<T> rule, DeviceSums sums) {
  reduce_own_bin<Rejection::none>(plan, frames.count, sums, [&](unsigned frame) {
    return FrameValues<T>{plan, frames, rule, frame};
  });
}

template <Rejection kRejection>
__global__ void __launch_bounds__(kBinWarps* kWarpThreads, kBinBlocksAtOnce)
    reduce_gathered(DeviceBins plan, unsigned frame_count, const float* raws,
                    const float* variances, DeviceSums sums) {
  reduce_own_bin<kRejection>(plan, frame_count, sums, [&](std::size_t frame) {
    return GatheredValues{raws + frame * plan.entries, variances + frame * plan.entries};
  });
}

auto gathered_kernel(Rejection rejection) {
  return rejection == Rejection::clipping ? &reduce_gathered<Rejection::clipping>
                                          : &reduce_gathered<Rejection::quantiles>;
}

}  // namespace

cudaError_t load_bin_kernels() {
  for (const Rejection rejection : {Rejection::clipping, Rejection::quantiles}) {
    if (const cudaError_t status = load(gathered_kernel(rejection)); status != cudaSuccess)
      return status;
  }
  return for_each_pixel_type([]<class T>(T) {
    const cudaError_t status = load(gather_values<T>);
    return status == cudaSuccess ? load(reduce_in_frames<T>) : status;
  });
}

cudaError_t enqueue_sums(const DeviceBins& plan, const DeviceFrames& frames, PixelType type,
                         const InvalidPixels& invalid, float* scratch, const DeviceSums& sums,
                         cudaStream_t stream) {
  constexpr unsigned kBinThreads = kBinWarps * kWarpThreads;
  const dim3 grid = blocks_for(std::size_t{plan.bins} * frames.count, kBinWarps);
  const Rejection rejection = plan.statistic.rejection;
  float* variances = plan.statistic.error_model == ErrorModel::variance
                         ? scratch + std::size_t{frames.count} * plan.entries
                         : scratch;
  const cudaError_t status = visit_pixel_type(type, [&](auto zero) {
    using T = decltype(zero);
    const PixelRule<T> rule = make_pixel_rule<T>(invalid);
    if (rejection == Rejection::none)
      return launch(reduce_in_frames<T>, grid, kBinThreads, stream, plan, frames, rule, sums);
    return launch(gather_values<T>, blocks_for(plan.entries, kGatherThreads), kGatherThreads,
                  stream, plan, frames, rule, scratch, variances);
  });
  if (status != cudaSuccess || rejection == Rejection::none) return status;
  return launch(gathered_kernel(rejection), grid, kBinThreads, stream, plan, frames.count, scratch,
                variances, sums);
}

}  // namespace ringfold::cuda
