// The kernels of the encoder, as one call that enqueues them. Every pointer is to device memory.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "codec/bitshuffle.hpp"

namespace ringfold::cuda {

/// Room for a block's length, and for the most that LZ4 makes of a block of the usual size.
inline constexpr std::size_t kEncodedBlockRoomBytes =
    kBlockLengthBytes + kUsualBlockBytes + kUsualBlockBytes / 255 + 16;
/// A thread loads 8 elements at once.
inline constexpr std::size_t kEncoderFrameAlignment = 16;

/// Blocks are numbered through all the frames.
struct DeviceEncoding {
  /// The frames, `stride_bytes` apart, and afterwards the encoded blocks, end to end.
  std::uint8_t* bytes;
  std::size_t stride_bytes;
  std::uint32_t frames;
  std::uint32_t shuffled_elements;
  std::uint32_t blocks_per_frame;
  /// kEncodedBlockRoomBytes for each block.
  std::uint8_t* scratch;
  /// Afterwards, where each block ends in `bytes`.
  std::uint32_t* block_ends;
};

/// There must be at least one block.
cudaError_t enqueue_encode(const DeviceEncoding& encoding, std::size_t element_bytes,
                           cudaStream_t stream);

}  // namespace ringfold::cuda
