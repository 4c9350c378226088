// A thread block brings one tile of a group of frames on chip, and checks its pixels on the way.
#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>

#include "engine/cuda/kernels.hpp"
#include "engine/cuda/launch.cuh"
#include "engine/gpu/tuning.hpp"

namespace ringfold::cuda {

using gpu::kGroupFrames;
using gpu::kTileRowPixels;
using gpu::kTileSide;

static_assert(kGroupFrames == 8 && kTileSide == kWarpThreads);

inline constexpr unsigned kTileWarps = 8;
inline constexpr unsigned kTilePlaces = kTileSide * kTileRowPixels;
/// A thread asks for this many rows before it waits for any. All four would spill registers.
inline constexpr unsigned kRowsAtOnce = 2;

/// NaN marks an invalid pixel. A masked one is 0, since only entries that pad a bundle read it.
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

/// True only if all are valid and none is suspect. Two comparisons a value are enough for that.
template <class T>
__device__ __forceinline__ bool surely_ordinary(const PixelRule<T>& rule,
                                                const T (&raw)[kGroupFrames]) {
  if (!std::is_integral_v<T>) return false;
  T low = raw[0];
  T high = raw[0];
#pragma unroll
  for (unsigned f = 1; f < kGroupFrames; ++f) {
    low = std::min(low, raw[f]);
    high = std::max(high, raw[f]);
  }
  const auto holds_all = [&](ValueRange<T> range) {
    return low >= range.low && high <= range.high;
  };
  return holds_all(rule.short_of_markers(rule.allowed)) && holds_all(rule.plausible) &&
         (high < rule.dummy.low || low > rule.dummy.high);
}

/// Returns whether this thread met an invalid pixel that is not masked.
template <class T>
__device__ __forceinline__ bool load_rows(const DeviceTiles& plan, const DeviceFrames& frames,
                                          const PixelRule<T>& rule, TilePlace where,
                                          unsigned first_row, Tile& tile) {
  const unsigned lane = threadIdx.x % kWarpThreads;
  // Past the edge of the frame or the batch, the last pixel or frame is read again.
  const unsigned column =
      std::min(where.tile % plan.tiles_across * kTileSide + lane, plan.columns - 1);
  const auto frame_of = [&](unsigned f) {
    return std::min(where.group * kGroupFrames + f, frames.count - 1);
  };
  const auto tile_row = [&](unsigned step) {
    return first_row + step * kTileWarps + threadIdx.x / kWarpThreads;
  };

  T raw[kRowsAtOnce][kGroupFrames];
  float normalization[kRowsAtOnce];
  float dark[kRowsAtOnce];
#pragma unroll
  for (unsigned step = 0; step < kRowsAtOnce; ++step) {
    const unsigned row =
        std::min(where.tile / plan.tiles_across * kTileSide + tile_row(step), plan.rows - 1);
    const unsigned pixel = row * plan.columns + column;
    normalization[step] = plan.normalization[pixel];
    dark[step] = plan.dark != nullptr ? plan.dark[pixel] : 0;
#pragma unroll
    for (unsigned f = 0; f < kGroupFrames; ++f) {
      raw[step][f] =
          reinterpret_cast<const T*>(frames.pixels + frame_of(f) * frames.stride_bytes)[pixel];
    }
  }

  bool met_invalid = false;
#pragma unroll
  for (unsigned step = 0; step < kRowsAtOnce; ++step) {
    const bool masked = normalization[step] == 0;
    float values[kGroupFrames];
#pragma unroll
    for (unsigned f = 0; f < kGroupFrames; ++f)
      values[f] = masked ? 0 : static_cast<float>(raw[step][f]);
    if (!masked && !surely_ordinary(rule, raw[step])) {
#pragma unroll
      for (unsigned f = 0; f < kGroupFrames; ++f) {
        if (rule.valid(raw[step][f])) {
          note_suspicion(rule, raw[step][f], frames.flags[frame_of(f)]);
        } else {
          values[f] = std::numeric_limits<float>::quiet_NaN();
          met_invalid = true;
        }
      }
    }
    const unsigned place = tile_row(step) * kTileRowPixels + lane;
    tile.first_frames[place] = {values[0], values[1], values[2], values[3]};
    tile.last_frames[place] = {values[4], values[5], values[6], values[7]};
    tile.normalization[place] = normalization[step];
    tile.dark[place] = dark[step];
  }
  return met_invalid;
}

/// Waits for the whole block. Returns whether the tile is free of NaN.
template <class T>
__device__ __forceinline__ bool load_tile(const DeviceTiles& plan, const DeviceFrames& frames,
                                          const PixelRule<T>& rule, TilePlace where, Tile& tile) {
  bool met_invalid = false;
#pragma unroll 1
  for (unsigned row = 0; row < kTileSide; row += kRowsAtOnce * kTileWarps)
    met_invalid |= load_rows(plan, frames, rule, where, row, tile);
  return __syncthreads_or(met_invalid) == 0;
}

}  // namespace ringfold::cuda
