// Plain frames to sums: partial sums for each run of each tile, then their total for each bin.
#include "engine/cuda/kernels.hpp"
#include "engine/cuda/launch.cuh"
#include "engine/cuda/tile.cuh"
#include "engine/gpu/tuning.hpp"
#include "engine/sum_kinds.hpp"

namespace ringfold::cuda {
namespace {

static_assert(gpu::kBundleThreads == kWarpThreads);

constexpr unsigned kBinThreads = 256;
/// On one multiprocessor, which leaves a thread 64 registers. The emulator ignores it.
[[maybe_unused]] constexpr unsigned kTileBlocksAtOnce = 4;
/// A thread asks for this many of its entries before it waits for any.
constexpr unsigned kStepsAtOnce = 6;

template <unsigned Kinds>
__device__ __forceinline__ std::size_t partial_index(const DeviceTiles& plan, unsigned group,
                                                     unsigned slot, unsigned kind,
                                                     unsigned frame_in_group) {
  return ((std::size_t{group} * plan.slot_count + slot) * Kinds + kind) * kGroupFrames +
         frame_in_group;
}

/// Adds up each frame's sums over the 8 threads of a run, and returns frame f's to thread f.
/// Every frame's terms meet in the same pattern, so its place in the batch does not matter.
__device__ __forceinline__ float sum_over_run(float (&sums)[kGroupFrames]) {
#pragma unroll
  for (unsigned half = kGroupFrames / 2; half > 0; half /= 2) {
    const bool upper = (threadIdx.x & half) != 0;
#pragma unroll
    for (unsigned f = 0; f < half; ++f) {
      const float kept = upper ? sums[f + half] : sums[f];
      const float given = upper ? sums[f] : sums[f + half];
      sums[f] = kept + __shfl_xor_sync(kWholeWarp, given, static_cast<int>(half));
    }
  }
  return sums[0];
}

/// The same, to the last bit, for a sum that all frames share.
__device__ __forceinline__ float sum_over_run(float sum) {
#pragma unroll
  for (unsigned half = kGroupFrames / 2; half > 0; half /= 2)
    sum += __shfl_xor_sync(kWholeWarp, sum, static_cast<int>(half));
  return sum;
}

/// Adds one entry of the plan to the sums of each frame.
template <bool AllValid>
__device__ __forceinline__ void add_entry(const DeviceTiles& plan, const Tile& tile, unsigned place,
                                          float weight, float (&sums)[kSumKinds][kGroupFrames]) {
  const float4 first = tile.first_frames[place];
  const float4 last = tile.last_frames[place];
  const float normalization = tile.normalization[place];
  const float dark = plan.dark != nullptr ? tile.dark[place] : 0;
  const float floor = plan.statistic.variance_floor();
  const float values[kGroupFrames] = {first.x, first.y, first.z, first.w,
                                      last.x,  last.y,  last.z,  last.w};
#pragma unroll
  for (unsigned f = 0; f < kGroupFrames; ++f) {
    if (!AllValid && isnan(values[f])) continue;
    // Explicit, so that the compiler cannot round one frame's terms unlike another's.
    sums[kSignal][f] = fmaf(weight, values[f] - dark, sums[kSignal][f]);
    sums[kVariance][f] = fmaf(weight * weight, fmaxf(values[f], floor), sums[kVariance][f]);
    sums[kNormalization][f] = fmaf(weight, normalization, sums[kNormalization][f]);
  }
}

/// With `AllValid`, the frames share one normalization. Either way, a frame gets the same bits.
/// The compiler drops the sums that are not stored.
template <unsigned Kinds, bool AllValid>
__device__ __forceinline__ void sum_bundle(const DeviceTiles& plan, const Tile& tile,
                                           unsigned index, unsigned group, float* partials) {
  const unsigned lane = threadIdx.x % kWarpThreads;
  const gpu::Bundle bundle = plan.bundles[index];
  const unsigned slot = plan.slots[index * gpu::kBundleRuns + lane / kGroupFrames];
  float sums[kSumKinds][kGroupFrames] = {};
#pragma unroll 1
  for (unsigned done = 0; done < bundle.steps; done += kStepsAtOnce) {
    const std::size_t entry = std::size_t{bundle.first_step + done} * kWarpThreads + lane;
    const unsigned steps = bundle.steps - done;
    unsigned places[kStepsAtOnce];
    float weights[kStepsAtOnce];
#pragma unroll
    for (std::size_t step = 0; step < kStepsAtOnce; ++step) {
      places[step] = step < steps ? plan.pixels[entry + step * kWarpThreads] : 0;
      weights[step] = step < steps ? plan.weights[entry + step * kWarpThreads] : 0;
    }
#pragma unroll
    for (unsigned step = 0; step < kStepsAtOnce; ++step) {
      if (step == steps) break;
      add_entry<AllValid>(plan, tile, places[step], weights[step], sums);
    }
  }
#pragma unroll
  for (unsigned kind = 0; kind < Kinds; ++kind) {
    const float total =
        AllValid && kind == kNormalization ? sum_over_run(sums[kind][0]) : sum_over_run(sums[kind]);
    if (slot != gpu::kNoSlot)
      partials[partial_index<Kinds>(plan, group, slot, kind, lane % kGroupFrames)] = total;
  }
}

__device__ __forceinline__ bool has_bright_frame(const std::uint32_t* is_bright, unsigned group) {
  const auto* marks = reinterpret_cast<const uint4*>(is_bright + group * kGroupFrames);
  const uint4 first = marks[0];
  const uint4 last = marks[1];
  return (first.x | first.y | first.z | first.w | last.x | last.y | last.z | last.w) != 0;
}

/// One block for each tile and group. A tile's groups are neighbours, and share its weights in L2.
template <class T, unsigned Kinds>
__global__ void __launch_bounds__(kTileWarps* kWarpThreads, kTileBlocksAtOnce)
    sum_tiles(DeviceTiles plan, DeviceFrames frames, PixelRule<T> rule, unsigned groups,
              const std::uint32_t* is_bright, float* partials) {
  __shared__ Tile tile;
  const TilePlace where{blockIdx.x / groups, blockIdx.x % groups};
  const unsigned first = plan.first_bundle[where.tile];
  const unsigned end = plan.first_bundle[where.tile + 1];
  if (!has_bright_frame(is_bright, where.group) || first == end) return;
  const bool all_valid = load_tile(plan, frames, rule, where, tile);
  for (unsigned index = first + threadIdx.x / kWarpThreads; index < end; index += kTileWarps) {
    if (all_valid) {
      sum_bundle<Kinds, true>(plan, tile, index, where.group, partials);
    } else {
      sum_bundle<Kinds, false>(plan, tile, index, where.group, partials);
    }
  }
}

/// For each bin and frame of a group, `slices` threads that share its slots, in float64.
template <unsigned Kinds>
__global__ void __launch_bounds__(kBinThreads)
    sum_bins(DeviceTiles plan, unsigned slices, unsigned frame_count,
             const std::uint32_t* is_bright, const float* partials, DeviceSums sums) {
  const unsigned slice = (blockIdx.x * kBinThreads + threadIdx.x) / kGroupFrames;
  const unsigned bin = slice / slices;
  const unsigned group = blockIdx.y;
  const unsigned frame_in_group = threadIdx.x % kGroupFrames;
  if (!has_bright_frame(is_bright, group)) return;
  double totals[Kinds] = {};
  if (bin < plan.bins) {
    const unsigned end = plan.first_slot[bin + 1];
#pragma unroll 4
    for (unsigned slot = plan.first_slot[bin] + slice % slices; slot < end; slot += slices) {
#pragma unroll
      for (unsigned kind = 0; kind < Kinds; ++kind) {
        totals[kind] += partials[partial_index<Kinds>(plan, group, slot, kind, frame_in_group)];
      }
    }
  }
  const std::size_t frame = group * kGroupFrames + frame_in_group;
  const bool writes =
      slice % slices == 0 && bin < plan.bins && frame < frame_count && is_bright[frame] != 0;
#pragma unroll
  for (unsigned kind = 0; kind < Kinds; ++kind) {
    for (unsigned distance = kGroupFrames; distance < slices * kGroupFrames; distance *= 2) {
      totals[kind] += __shfl_xor_sync(kWholeWarp, totals[kind], static_cast<int>(distance));
    }
    if (writes) {
      sums.values[frame * sums.frame_stride + kind * plan.bins + bin] =
          static_cast<float>(totals[kind]);
    }
  }
}

template <unsigned Kinds>
cudaError_t load_kernels() {
  const cudaError_t status =
      for_each_pixel_type([](auto zero) { return load(sum_tiles<decltype(zero), Kinds>); });
  return status == cudaSuccess ? load(sum_bins<Kinds>) : status;
}

template <unsigned Kinds>
cudaError_t enqueue_kernels(const DeviceTiles& plan, const DeviceFrames& frames, PixelType type,
                            const InvalidPixels& invalid, float* scratch, const DeviceSums& sums,
                            cudaStream_t stream) {
  const unsigned groups = (frames.count + kGroupFrames - 1) / kGroupFrames;
  auto* is_bright = reinterpret_cast<std::uint32_t*>(scratch);
  float* partials = scratch + groups * kGroupFrames;
  cudaError_t status =
      enqueue_faint_sums(plan.photons, frames, type, invalid, is_bright, partials, sums, stream);
  if (status != cudaSuccess) return status;
  status = visit_pixel_type(type, [&](auto zero) {
    using T = decltype(zero);
    return launch(sum_tiles<T, Kinds>, dim3(plan.tiles * groups), kTileWarps * kWarpThreads, stream,
                  plan, frames, make_pixel_rule<T>(invalid), groups, is_bright, partials);
  });
  if (status != cudaSuccess) return status;
  // A ring has hundreds of slots, and gets a whole warp. A cell of a cake has one or two.
  constexpr unsigned kMostSlices = kWarpThreads / kGroupFrames;
  const unsigned slices = plan.slot_count / plan.bins >= kMostSlices ? kMostSlices : 1;
  const dim3 grid(blocks_for(plan.bins * slices, kBinThreads / kGroupFrames).x, groups);
  return launch(sum_bins<Kinds>, grid, kBinThreads, stream, plan, slices, frames.count, is_bright,
                partials, sums);
}

}  // namespace

cudaError_t load_tile_kernels() {
  cudaError_t status = load_photon_kernels();
  if (status == cudaSuccess) status = load_kernels<kSumKinds>();
  return status == cudaSuccess ? load_kernels<kSumKinds - 1>() : status;
}

cudaError_t enqueue_sums(const DeviceTiles& plan, const DeviceFrames& frames, PixelType type,
                         const InvalidPixels& invalid, float* scratch, const DeviceSums& sums,
                         cudaStream_t stream) {
  auto* enqueue =
      plan.statistic.has_errors() ? enqueue_kernels<kSumKinds> : enqueue_kernels<kSumKinds - 1>;
  return enqueue(plan, frames, type, invalid, scratch, sums, stream);
}

}  // namespace ringfold::cuda
