// Plain frames to bitshuffle-LZ4 blocks: one warp a block.
#include <algorithm>

#include "codec/bit_planes.hpp"
#include "engine/cuda/encode.hpp"
#include "engine/cuda/lz4_encode_warp.cuh"

namespace ringfold::cuda {
namespace {

/// Each thread turns 8 pixels into one byte of every plane.
template <class T>
__device__ __forceinline__ void shuffle(const T* pixels, unsigned elements, std::uint8_t* planes) {
  struct alignas(sizeof(T) == 1 ? 8 : kEncoderFrameAlignment) Octet {
    T values[8];
  };
  const unsigned plane_bytes = elements / 8;
  for (unsigned column = threadIdx.x; column < plane_bytes; column += kWarpThreads) {
    const Octet octet = reinterpret_cast<const Octet*>(pixels)[column];
#pragma unroll
    for (unsigned byte = 0; byte < sizeof(T); ++byte) {
      std::uint64_t rows = 0;
#pragma unroll
      for (unsigned i = 0; i < 8; ++i)
        rows |= (std::uint64_t{octet.values[i]} >> (8 * byte) & 0xFF) << (8 * i);
      rows = transpose_bits(rows);
#pragma unroll
      for (unsigned bit = 0; bit < 8; ++bit)
        planes[(8 * byte + bit) * plane_bytes + column] =
            static_cast<std::uint8_t>(rows >> (8 * bit));
    }
  }
}

/// Leaves each block in its scratch room, and its size in `block_ends`.
template <class T>
__global__ void __launch_bounds__(kWarpThreads) encode_blocks(DeviceEncoding encoding) {
  __shared__ std::uint32_t plane_words[kUsualBlockBytes / 4];
  __shared__ unsigned latest[kHashEntries];
  constexpr unsigned kBlockElements = kUsualBlockBytes / sizeof(T);
  const unsigned block = blockIdx.x;
  const unsigned frame = block / encoding.blocks_per_frame;
  const unsigned first = block % encoding.blocks_per_frame * kBlockElements;
  const unsigned elements = std::min(encoding.shuffled_elements - first, unsigned{kBlockElements});
  auto* planes = reinterpret_cast<std::uint8_t*>(plane_words);
  shuffle(reinterpret_cast<const T*>(encoding.bytes + frame * encoding.stride_bytes) + first,
          elements, planes);
  __syncwarp();

  std::uint8_t* room = encoding.scratch + block * kEncodedBlockRoomBytes;
  const unsigned length =
      encode_lz4(planes, elements * unsigned{sizeof(T)}, latest, room + kBlockLengthBytes);
  if (threadIdx.x < kBlockLengthBytes)
    room[threadIdx.x] = static_cast<std::uint8_t>(length >> (24 - 8 * threadIdx.x));
  if (threadIdx.x == 0) encoding.block_ends[block] = unsigned{kBlockLengthBytes} + length;
}

/// Turns the sizes into their running sum. The grid is one warp.
__global__ void __launch_bounds__(kWarpThreads) add_up_sizes(DeviceEncoding encoding) {
  const unsigned lane = threadIdx.x;
  const unsigned blocks = encoding.frames * encoding.blocks_per_frame;
  unsigned total = 0;
  for (unsigned first = 0; first < blocks; first += kWarpThreads) {
    const unsigned block = first + lane;
    unsigned sum = block < blocks ? encoding.block_ends[block] : 0;
    for (unsigned distance = 1; distance < kWarpThreads; distance *= 2) {
      const unsigned lower = value_of_lane(sum, (lane - distance) % kWarpThreads);
      if (lane >= distance) sum += lower;
    }
    if (block < blocks) encoding.block_ends[block] = total + sum;
    total += value_of_lane(sum, kWarpThreads - 1);
  }
}

/// Puts the blocks end to end, so that only their own bytes cross the link.
__global__ void __launch_bounds__(kWarpThreads) pack_blocks(DeviceEncoding encoding) {
  const unsigned block = blockIdx.x;
  const unsigned start = block == 0 ? 0 : encoding.block_ends[block - 1];
  const unsigned size = encoding.block_ends[block] - start;
  const std::uint8_t* room = encoding.scratch + block * kEncodedBlockRoomBytes;
  for (unsigned i = threadIdx.x; i < size; i += kWarpThreads) encoding.bytes[start + i] = room[i];
}

}  // namespace

cudaError_t enqueue_encode(const DeviceEncoding& encoding, std::size_t element_bytes,
                           cudaStream_t stream) {
  auto* kernel = encode_blocks<std::uint64_t>;
  if (element_bytes == 1) kernel = encode_blocks<std::uint8_t>;
  if (element_bytes == 2) kernel = encode_blocks<std::uint16_t>;
  if (element_bytes == 4) kernel = encode_blocks<std::uint32_t>;
  const dim3 blocks(encoding.frames * encoding.blocks_per_frame);
  cudaError_t status = launch(kernel, blocks, kWarpThreads, stream, encoding);
  if (status == cudaSuccess) status = launch(add_up_sizes, dim3(1), kWarpThreads, stream, encoding);
  if (status == cudaSuccess) status = launch(pack_blocks, blocks, kWarpThreads, stream, encoding);
  return status;
}

}  // namespace ringfold::cuda
