// Adds plain frames to the sums of each pixel over the stack.
#include "engine/cuda/kernels.hpp"
#include "engine/cuda/launch.cuh"

namespace ringfold::cuda {
namespace {

constexpr unsigned kStackThreads = 256;

template <class T>
__global__ void __launch_bounds__(kStackThreads)
    add_frames(DeviceFrames frames, std::uint64_t sent_frames, PixelRule<T> rule, unsigned pixels,
               PixelSums* sums) {
  const unsigned pixel = blockIdx.x * kStackThreads + threadIdx.x;
  if (pixel >= pixels) return;
  PixelSums own = sums[pixel];
  for (unsigned frame = 0; frame < frames.count; ++frame) {
    if ((sent_frames >> frame & 1) == 0 || frames.flags[frame].bad_block_complement != 0) continue;
    const T raw = reinterpret_cast<const T*>(frames.pixels + frame * frames.stride_bytes)[pixel];
    if (rule.valid(raw)) own.add(static_cast<double>(raw));
  }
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
