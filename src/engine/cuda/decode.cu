// Bitshuffle-LZ4 chunks to plain frames: one warp a block.
#include <algorithm>
#include <type_traits>

#include "codec/bitshuffle.hpp"
#include "engine/cuda/kernels.hpp"
#include "engine/cuda/lz4_warp.cuh"

namespace ringfold::cuda {
namespace {

/// No valid block of the usual size is longer than this.
constexpr unsigned kLongestPackedBytes = kUsualBlockBytes + kUsualBlockBytes / 255 + 16;
/// Input that ends here, give or take its alignment, stays ahead of the output while it is decoded.
constexpr unsigned kInputEnd = kUsualBlockBytes + 128;

/// Copies a block to the end of `buffer` with aligned loads, and decodes it to the start.
__device__ __forceinline__ bool decode_on_chip(const std::uint8_t* chunk, unsigned begin,
                                               unsigned end, uint4* buffer,
                                               unsigned decoded_bytes) {
  if (end - begin > kLongestPackedBytes) return false;
  constexpr unsigned kVectorBytes = sizeof(uint4);
  const unsigned first = begin / kVectorBytes;
  const unsigned vectors = (end + kVectorBytes - 1) / kVectorBytes - first;
  const unsigned place = kInputEnd / kVectorBytes - vectors;
  for (unsigned i = threadIdx.x; i < vectors; i += kWarpThreads) {
    buffer[place + i] = reinterpret_cast<const uint4*>(chunk)[first + i];
  }
  __syncwarp();
  auto* bytes = reinterpret_cast<std::uint8_t*>(buffer);
  const unsigned next = place * kVectorBytes + begin % kVectorBytes;
  return decode_lz4<true>(bytes, next, next + (end - begin), bytes, decoded_bytes);
}

/// Transposes four 8×8 bit matrices at once: those whose rows are the same byte of each word.
__device__ __forceinline__ void transpose_each_byte(std::uint32_t (&words)[8]) {
  std::uint32_t lower = 0x0F0F0F0F;
#pragma unroll
  for (unsigned distance = 4; distance > 0; distance /= 2, lower ^= lower << distance) {
#pragma unroll
    for (unsigned row = 0; row < 8; ++row) {
      if ((row & distance) != 0) continue;
      const std::uint32_t differing = (words[row] >> distance ^ words[row + distance]) & lower;
      words[row] ^= differing << distance;
      words[row + distance] ^= differing;
    }
  }
}

/// Each thread turns one `Piece` of every plane into 8 pixels for each of its bytes. The piece is
/// at most so long that those pixels fill the eight words.
template <class Piece, class T>
__device__ __forceinline__ void unshuffle(const std::uint8_t* planes, unsigned elements,
                                          T* pixels) {
  struct alignas(sizeof(T) == 1 ? 8 : 16) Octet {
    T values[8];
  };
  const unsigned plane_pieces = elements / 8 / sizeof(Piece);
  const auto* pieces = reinterpret_cast<const Piece*>(planes);
#pragma unroll 1
  for (unsigned column = threadIdx.x; column < plane_pieces; column += kWarpThreads) {
    std::uint32_t words[8] = {};
#pragma unroll
    for (unsigned plane = 0; plane < 8 * sizeof(T); ++plane) {
      words[plane % 8] += std::uint32_t{pieces[plane * plane_pieces + column]}
                          << plane / 8 * 8 * sizeof(Piece);
    }
    transpose_each_byte(words);
#pragma unroll
    for (unsigned byte = 0; byte < sizeof(Piece); ++byte) {
      Octet octet;
#pragma unroll
      for (unsigned i = 0; i < 8; ++i) {
        // With two bytes to a piece, a word holds the low bytes of two pixels and then the high
        // ones.
        const bool is_interleaved = sizeof(Piece) == 2 && sizeof(T) == 2;
        octet.values[i] = static_cast<T>(
            is_interleaved ? __byte_perm(words[i], 0, 0x20 + 0x11 * byte) : words[i] >> 8 * byte);
      }
      reinterpret_cast<Octet*>(pixels)[column * sizeof(Piece) + byte] = octet;
    }
  }
}

/// The grid is blocks by frames.
template <class T>
__global__ void __launch_bounds__(kWarpThreads)
    decode_blocks(DeviceChunks chunks, DeviceFrames frames) {
  __shared__ uint4 buffer[kInputEnd / sizeof(uint4) + 1];
  const unsigned block = blockIdx.x;
  const unsigned frame = blockIdx.y;
  const gpu::ChunkTask task = chunks.tasks[frame];
  if (task.block_elements == 0) return;
  const std::uint8_t* chunk = chunks.upload + task.chunk_offset;
  const std::uint32_t* offsets = chunks.block_table + task.first_table_entry;
  const unsigned shuffled = chunks.frame_pixels / 8 * 8;
  std::uint8_t* frame_bytes = frames.pixels + frame * frames.stride_bytes;

  if (block == 0 && threadIdx.x < (chunks.frame_pixels - shuffled) * sizeof(T)) {
    frame_bytes[shuffled * sizeof(T) + threadIdx.x] = chunk[offsets[task.blocks] + threadIdx.x];
  }
  if (block >= task.blocks) return;

  const unsigned first = block * task.block_elements;
  const unsigned elements = std::min(task.block_elements, shuffled - first);
  const unsigned decoded_bytes = elements * sizeof(T);
  const unsigned begin = offsets[block] + kBlockLengthBytes;
  const unsigned end = offsets[block + 1];
  T* pixels = reinterpret_cast<T*>(frame_bytes) + first;

  // The two branches are alike, but each is compiled for its own kind of memory.
  if (decoded_bytes <= kUsualBlockBytes) {
    if (decode_on_chip(chunk, begin, end, buffer, decoded_bytes)) {
      const auto* planes = reinterpret_cast<const std::uint8_t*>(buffer);
      // With a constant size, the planes' addresses cost no instructions.
      constexpr unsigned kUsualElements = kUsualBlockBytes / sizeof(T);
      if (elements == kUsualElements) {
        using Piece = std::conditional_t<sizeof(T) == 4, std::uint8_t, std::uint16_t>;
        unshuffle<Piece>(planes, kUsualElements, pixels);
      } else {
        unshuffle<std::uint8_t>(planes, elements, pixels);
      }
      return;
    }
  } else {
    std::uint8_t* planes = chunks.large_blocks + frame * frames.stride_bytes + first * sizeof(T);
    if (decode_lz4<false>(chunk, begin, end, planes, decoded_bytes)) {
      unshuffle<std::uint8_t>(planes, elements, pixels);
      return;
    }
  }
  if (threadIdx.x == 0) atomicMax(&frames.flags[frame].bad_block_complement, ~block);
}

}  // namespace

cudaError_t probe_kernels() { return load(decode_blocks<std::uint32_t>); }

cudaError_t enqueue_decode(const DeviceChunks& chunks, std::size_t element_bytes,
                           std::size_t most_blocks, const DeviceFrames& frames,
                           cudaStream_t stream) {
  auto* kernel = decode_blocks<std::uint32_t>;
  if (element_bytes == 1) kernel = decode_blocks<std::uint8_t>;
  if (element_bytes == 2) kernel = decode_blocks<std::uint16_t>;
  // A frame of fewer than 8 pixels has no block, but its leftover needs a warp.
  const dim3 grid(std::max(static_cast<unsigned>(most_blocks), 1U), frames.count);
  return launch(kernel, grid, kWarpThreads, stream, chunks, frames);
}

}  // namespace ringfold::cuda
