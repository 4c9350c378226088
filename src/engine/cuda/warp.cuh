// Sums and extremes over the threads of a warp. Every thread gets the same bits.
#pragma once

#include "engine/cuda/launch.cuh"

namespace ringfold::cuda {

__device__ __forceinline__ unsigned own_lane() { return threadIdx.x % kWarpThreads; }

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

template <class T>
__device__ __forceinline__ T warp_max(T value) {
  return over_warp(value, [](T left, T right) { return left > right ? left : right; });
}

}  // namespace ringfold::cuda
