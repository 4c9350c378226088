// What goes element by element: strided frames to plain ones, frames to their composite, and sums
// to intensities.
#include <limits>

#include "engine/cuda/kernels.hpp"
#include "engine/cuda/launch.cuh"
#include "engine/sum_kinds.hpp"

namespace ringfold::cuda {
namespace {

constexpr unsigned kThreads = 256;

/// The grid is pixels by frames.
template <class T>
__global__ void __launch_bounds__(kThreads) pack_frames(StridedFrames frames, std::uint8_t* plain) {
  const unsigned pixel = blockIdx.x * kThreads + threadIdx.x;
  const unsigned pixels = frames.rows * frames.columns;
  if (pixel >= pixels) return;
  const std::uint8_t* source = frames.first + blockIdx.y * frames.frame_stride_bytes +
                               pixel / frames.columns * frames.row_stride_bytes +
                               pixel % frames.columns * frames.column_stride_bytes;
  reinterpret_cast<T*>(plain)[std::size_t{blockIdx.y} * pixels + pixel] =
      *reinterpret_cast<const T*>(source);
}

auto* packing_kernel(std::size_t element_bytes) {
  if (element_bytes == 1) return &pack_frames<std::uint8_t>;
  if (element_bytes == 2) return &pack_frames<std::uint16_t>;
  return element_bytes == 4 ? &pack_frames<std::uint32_t> : &pack_frames<std::uint64_t>;
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    add_to_composite(DeviceFrames frames, PixelRule<T> rule, CompositeRows rows) {
  const unsigned place = blockIdx.x * kThreads + threadIdx.x;
  if (place >= rows.rows * rows.columns) return;
  const unsigned column = place % rows.columns;
  if (column >= rows.own_columns) {
    rows.values[place] = 0;
    return;
  }
  const unsigned pixel = place / rows.columns * rows.own_columns + column;
  double sum = rows.earlier_sums != nullptr ? rows.earlier_sums[pixel] : 0;
#pragma unroll 4
  for (unsigned frame = 0; frame < frames.count; ++frame) {
    const T raw = reinterpret_cast<const T*>(frames.pixels + frame * frames.stride_bytes)[pixel];
    sum += rule.valid(raw) ? static_cast<float>(raw) : std::numeric_limits<float>::quiet_NaN();
  }
  if (rows.open_sums != nullptr) {
    rows.open_sums[pixel] = sum;
  } else {
    rows.values[place] = static_cast<float>(sum);
  }
}

/// The grid is bins by frames.
__global__ void __launch_bounds__(kThreads)
    scale_sums(DeviceSums sums, unsigned bins, const float* least_variances, Scaling scaling,
               float* intensity, float* errors) {
  const unsigned bin = blockIdx.x * kThreads + threadIdx.x;
  if (bin >= bins) return;
  const float* own = sums.values + blockIdx.y * sums.frame_stride + bin;
  const float normalization = own[kNormalization * bins];
  const std::size_t place = std::size_t{blockIdx.y} * bins + bin;
  if (intensity != nullptr)
    intensity[place] = scaling.intensity(own[kSignal * bins], normalization);
  if (errors == nullptr) return;
  const float least = least_variances != nullptr ? least_variances[bin] : 0;
  errors[place] = scaling.error(fmaxf(own[kVariance * bins], least), normalization);
}

}  // namespace

cudaError_t load_array_kernels() {
  const cudaError_t status =
      for_each_pixel_type([](auto zero) { return load(packing_kernel(sizeof zero)); });
  return status == cudaSuccess ? load(scale_sums) : status;
}

cudaError_t enqueue_packing(const StridedFrames& frames, std::size_t element_bytes,
                            std::uint8_t* plain, cudaStream_t stream) {
  const dim3 grid(blocks_for(std::size_t{frames.rows} * frames.columns, kThreads).x, frames.count);
  return launch(packing_kernel(element_bytes), grid, kThreads, stream, frames, plain);
}

cudaError_t enqueue_addition(const DeviceFrames& frames, PixelType type,
                             const InvalidPixels& invalid, const CompositeRows& rows,
                             cudaStream_t stream) {
  return visit_pixel_type(type, [&](auto zero) {
    using T = decltype(zero);
    return launch(add_to_composite<T>, blocks_for(std::size_t{rows.rows} * rows.columns, kThreads),
                  kThreads, stream, frames, make_pixel_rule<T>(invalid), rows);
  });
}

cudaError_t enqueue_scaling(const DeviceSums& sums, std::uint32_t frames, std::uint32_t bins,
                            const float* least_variances, Scaling scaling, float* intensity,
                            float* errors, cudaStream_t stream) {
  return launch(scale_sums, dim3(blocks_for(bins, kThreads).x, frames), kThreads, stream, sums,
                bins, least_variances, scaling, intensity, errors);
}

}  // namespace ringfold::cuda
