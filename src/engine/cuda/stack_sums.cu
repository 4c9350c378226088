// Adds plain frames to the sums of each pixel over the stack.
#include <algorithm>
#include <type_traits>

#include "engine/cuda/kernels.hpp"
#include "engine/cuda/launch.cuh"
#include "engine/gpu/tuning.hpp"

namespace ringfold::cuda {
namespace {

constexpr unsigned kStackThreads = 256;
/// A thread asks for this many frames' pixels before it waits for any.
constexpr unsigned kStackFramesAtOnce = 8;

/// Adds up a batch's usual counts in integers, which is far cheaper than a WideSum for each.
struct SmallCounts {
  /// The squares of a whole batch of these are exact in one double.
  static constexpr std::uint64_t kLargest = std::uint64_t{1} << 23;
  static_assert(gpu::kMostBatchFrames * kLargest * kLargest <= std::uint64_t{1} << 53);

  std::uint64_t squares = 0;
  std::uint32_t sum = 0;
  std::uint32_t largest = 0;
  std::uint32_t count = 0;

  /// Returns false for any other value.
  template <class T>
  __device__ __forceinline__ bool add(T raw) {
    if constexpr (std::is_integral_v<T>) {
      if (static_cast<std::uint64_t>(raw) > kLargest) return false;
      const auto value = static_cast<std::uint32_t>(raw);
      squares += std::uint64_t{value} * value;
      sum += value;
      largest = std::max(largest, value);
      ++count;
    }
    return std::is_integral_v<T>;
  }

  [[nodiscard]] __device__ PixelSums as_pixel_sums() const {
    return {{static_cast<double>(sum)},
            {static_cast<double>(squares)},
            static_cast<double>(largest),
            count};
  }
};

template <class T>
__global__ void __launch_bounds__(kStackThreads)
    add_frames(DeviceFrames frames, std::uint64_t sent_frames, PixelRule<T> rule, unsigned pixels,
               PixelSums* sums) {
  const unsigned pixel = blockIdx.x * kStackThreads + threadIdx.x;
  if (pixel >= pixels) return;
  PixelSums own = sums[pixel];
  SmallCounts small;
  for (unsigned first = 0; first < frames.count; first += kStackFramesAtOnce) {
    T raw[kStackFramesAtOnce];
    bool is_sound[kStackFramesAtOnce];
#pragma unroll
    for (unsigned f = 0; f < kStackFramesAtOnce; ++f) {
      const unsigned frame = std::min(first + f, frames.count - 1);
      is_sound[f] = first + f < frames.count && (sent_frames >> frame & 1) != 0 &&
                    frames.flags[frame].bad_block_complement == 0;
      raw[f] = is_sound[f]
                   ? reinterpret_cast<const T*>(frames.pixels + frame * frames.stride_bytes)[pixel]
                   : T{};
    }
#pragma unroll
    for (unsigned f = 0; f < kStackFramesAtOnce; ++f) {
      if (is_sound[f] && rule.valid(raw[f]) && !small.add(raw[f]))
        own.add(static_cast<double>(raw[f]));
    }
  }
  own.add(small.as_pixel_sums());
  sums[pixel] = own;
}

__global__ void __launch_bounds__(kStackThreads)
    add_sums(const PixelSums* more, unsigned pixels, PixelSums* sums) {
  const unsigned pixel = blockIdx.x * kStackThreads + threadIdx.x;
  if (pixel < pixels) sums[pixel].add(more[pixel]);
}

}  // namespace

cudaError_t enqueue_stack_merge(const PixelSums* more, std::uint32_t pixels, PixelSums* sums,
                                cudaStream_t stream) {
  return launch(add_sums, blocks_for(pixels, kStackThreads), kStackThreads, stream, more, pixels,
                sums);
}

cudaError_t enqueue_stack_sums(const DeviceFrames& frames, std::uint64_t sent_frames,
                               PixelType type, const InvalidPixels& invalid, std::uint32_t pixels,
                               PixelSums* sums, cudaStream_t stream) {
  return visit_pixel_type(type, [&](auto zero) {
    using T = decltype(zero);
    return launch(add_frames<T>, blocks_for(pixels, kStackThreads), kStackThreads, stream, frames,
                  sent_frames, make_pixel_rule<T>(invalid), pixels, sums);
  });
}

}  // namespace ringfold::cuda
