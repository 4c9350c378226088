// Plain frames to sums: partial sums for each run of each tile, then their total for each bin.
#include <algorithm>
#include <limits>

#include "engine/cuda/kernels.hpp"
#include "engine/cuda/launch.cuh"
#include "engine/gpu/tuning.hpp"
#include "engine/sum_kinds.hpp"

namespace ringfold::cuda {
namespace {

using gpu::kGroupFrames;
using gpu::kTileRowPixels;
using gpu::kTileSide;

static_assert(kGroupFrames == 8 && kTileSide == kWarpThreads &&
              gpu::kBundleThreads == kWarpThreads);

constexpr unsigned kTileWarps = 8;
constexpr unsigned kBinThreads = 256;
constexpr unsigned kTilePlaces = kTileSide * kTileRowPixels;

/// A tile of a group of frames, in on-chip memory. NaN marks an invalid pixel.
struct Tile {
  float4 first_frames[kTilePlaces];
  float4 last_frames[kTilePlaces];
  float normalization[kTilePlaces];
  float dark[kTilePlaces];
};

struct TilePlace {
  unsigned tile;
  unsigned group;
};

__device__ __forceinline__ std::size_t partial_index(const DeviceTiles& plan, unsigned group,
                                                     unsigned slot, unsigned kind,
                                                     unsigned frame_in_group) {
  return ((std::size_t{group} * plan.slot_count + slot) * kSumKinds + kind) * kGroupFrames +
         frame_in_group;
}

template <class T>
__device__ __forceinline__ void load_tile(const DeviceTiles& plan, const DeviceFrames& frames,
                                          const PixelRule<T>& rule, TilePlace where, Tile& tile) {
  const unsigned lane = threadIdx.x % kWarpThreads;
  // Past the edge of the frame or the batch, the last pixel or frame is read again.
  const unsigned column =
      std::min(where.tile % plan.tiles_across * kTileSide + lane, plan.columns - 1);
  const auto frame_of = [&](unsigned f) {
    return std::min(where.group * kGroupFrames + f, frames.count - 1);
  };
#pragma unroll
  for (unsigned step = 0; step < kTileSide / kTileWarps; ++step) {
    const unsigned tile_row = step * kTileWarps + threadIdx.x / kWarpThreads;
    const unsigned row =
        std::min(where.tile / plan.tiles_across * kTileSide + tile_row, plan.rows - 1);
    const unsigned pixel = row * plan.columns + column;
    const float normalization = plan.normalization[pixel];
    const float dark = plan.dark != nullptr ? plan.dark[pixel] : 0;
    T raw[kGroupFrames];
#pragma unroll
    for (unsigned f = 0; f < kGroupFrames; ++f) {
      raw[f] = reinterpret_cast<const T*>(frames.pixels + frame_of(f) * frames.stride_bytes)[pixel];
    }
    float values[kGroupFrames];
#pragma unroll
    for (unsigned f = 0; f < kGroupFrames; ++f) {
      const bool valid = rule.valid(raw[f]);
      values[f] = valid ? static_cast<float>(raw[f]) : std::numeric_limits<float>::quiet_NaN();
      if (valid && normalization != 0) note_suspicion(rule, raw[f], frames.flags[frame_of(f)]);
    }
    const unsigned place = tile_row * kTileRowPixels + lane;
    tile.first_frames[place] = {values[0], values[1], values[2], values[3]};
    tile.last_frames[place] = {values[4], values[5], values[6], values[7]};
    tile.normalization[place] = normalization;
    tile.dark[place] = dark;
  }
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

__device__ __forceinline__ void sum_bundle(const DeviceTiles& plan, const Tile& tile,
                                           unsigned index, unsigned group, float* partials) {
  const unsigned lane = threadIdx.x % kWarpThreads;
  const gpu::Bundle bundle = plan.bundles[index];
  const unsigned slot = plan.slots[index * gpu::kBundleRuns + lane / kGroupFrames];
  const float floor = plan.statistic.variance_floor();
  float sums[kSumKinds][kGroupFrames] = {};
#pragma unroll 4
  for (unsigned step = 0; step < bundle.steps; ++step) {
    const std::size_t entry = std::size_t{bundle.first_step + step} * kWarpThreads + lane;
    const unsigned place = plan.pixels[entry];
    const float weight = plan.weights[entry];
    const float4 first = tile.first_frames[place];
    const float4 last = tile.last_frames[place];
    const float normalization = tile.normalization[place];
    const float dark = tile.dark[place];
    const float values[kGroupFrames] = {first.x, first.y, first.z, first.w,
                                        last.x,  last.y,  last.z,  last.w};
#pragma unroll
    for (unsigned f = 0; f < kGroupFrames; ++f) {
      if (isnan(values[f])) continue;
      // Explicit, so that the compiler cannot round one frame's terms unlike another's.
      sums[kSignal][f] = fmaf(weight, values[f] - dark, sums[kSignal][f]);
      sums[kVariance][f] = fmaf(weight * weight, fmaxf(values[f], floor), sums[kVariance][f]);
      sums[kNormalization][f] = fmaf(weight, normalization, sums[kNormalization][f]);
    }
  }
#pragma unroll
  for (unsigned kind = 0; kind < kSumKinds; ++kind) {
    const float total = sum_over_run(sums[kind]);
    if (slot != gpu::kNoSlot)
      partials[partial_index(plan, group, slot, kind, lane % kGroupFrames)] = total;
  }
}

/// One block for each tile and group. A tile's groups are neighbours, and share its weights in L2.
template <class T>
__global__ void __launch_bounds__(kTileWarps* kWarpThreads)
    sum_tiles(DeviceTiles plan, DeviceFrames frames, PixelRule<T> rule, unsigned groups,
              float* partials) {
  __shared__ Tile tile;
  const TilePlace where{blockIdx.x / groups, blockIdx.x % groups};
  const unsigned first = plan.first_bundle[where.tile];
  const unsigned end = plan.first_bundle[where.tile + 1];
  if (first == end) return;
  load_tile(plan, frames, rule, where, tile);
  __syncthreads();
  for (unsigned index = first + threadIdx.x / kWarpThreads; index < end; index += kTileWarps) {
    sum_bundle(plan, tile, index, where.group, partials);
  }
}

/// For each bin and frame of a group, `slices` threads that share its slots, in float64.
__global__ void __launch_bounds__(kBinThreads)
    sum_bins(DeviceTiles plan, unsigned slices, unsigned frame_count, const float* partials,
             DeviceSums sums) {
  const unsigned slice = (blockIdx.x * kBinThreads + threadIdx.x) / kGroupFrames;
  const unsigned bin = slice / slices;
  const unsigned group = blockIdx.y;
  const unsigned frame_in_group = threadIdx.x % kGroupFrames;
  double totals[kSumKinds] = {};
  if (bin < plan.bins) {
    const unsigned end = plan.first_slot[bin + 1];
#pragma unroll 4
    for (unsigned slot = plan.first_slot[bin] + slice % slices; slot < end; slot += slices) {
#pragma unroll
      for (unsigned kind = 0; kind < kSumKinds; ++kind) {
        totals[kind] += partials[partial_index(plan, group, slot, kind, frame_in_group)];
      }
    }
  }
  const std::size_t frame = group * kGroupFrames + frame_in_group;
  const bool writes = slice % slices == 0 && bin < plan.bins && frame < frame_count;
#pragma unroll
  for (unsigned kind = 0; kind < kSumKinds; ++kind) {
    for (unsigned distance = kGroupFrames; distance < slices * kGroupFrames; distance *= 2) {
      totals[kind] += __shfl_xor_sync(kWholeWarp, totals[kind], static_cast<int>(distance));
    }
    if (writes && kind < plan.statistic.sum_kinds()) {
      sums.values[frame * sums.frame_stride + kind * plan.bins + bin] =
          static_cast<float>(totals[kind]);
    }
  }
}

}  // namespace

cudaError_t load_tile_kernels() {
  const cudaError_t status =
      for_each_pixel_type([](auto zero) { return load(sum_tiles<decltype(zero)>); });
  return status == cudaSuccess ? load(sum_bins) : status;
}

cudaError_t enqueue_sums(const DeviceTiles& plan, const DeviceFrames& frames, PixelType type,
                         const InvalidPixels& invalid, float* scratch, const DeviceSums& sums,
                         cudaStream_t stream) {
  const unsigned groups = (frames.count + kGroupFrames - 1) / kGroupFrames;
  const cudaError_t status = visit_pixel_type(type, [&](auto zero) {
    using T = decltype(zero);
    return launch(sum_tiles<T>, dim3(plan.tiles * groups), kTileWarps * kWarpThreads, stream, plan,
                  frames, make_pixel_rule<T>(invalid), groups, scratch);
  });
  if (status != cudaSuccess) return status;
  // A ring has hundreds of slots, and gets a whole warp. A cell of a cake has one or two.
  constexpr unsigned kMostSlices = kWarpThreads / kGroupFrames;
  const unsigned slices = plan.slot_count / plan.bins >= kMostSlices ? kMostSlices : 1;
  const dim3 grid(blocks_for(plan.bins * slices, kBinThreads / kGroupFrames).x, groups);
  return launch(sum_bins, grid, kBinThreads, stream, plan, slices, frames.count, scratch, sums);
}

}  // namespace ringfold::cuda
