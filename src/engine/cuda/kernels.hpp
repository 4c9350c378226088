// The CUDA kernels, as calls that enqueue them. Every pointer is to device memory.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "base/pixel_type.hpp"
#include "engine/gpu/device_data.hpp"
#include "engine/pixel_rule.hpp"

namespace ringfold::cuda {

/// Decoded frames, `stride_bytes` apart.
struct DeviceFrames {
  std::uint8_t* pixels;
  std::size_t stride_bytes;
  std::uint32_t count;
  gpu::FrameFlags* flags;
};

struct DeviceChunks {
  const std::uint8_t* upload;
  const gpu::ChunkTask* tasks;
  const std::uint32_t* block_table;
  std::uint32_t frame_pixels;
  /// Laid out like the frames, for the planes of blocks too large for on-chip memory.
  std::uint8_t* large_blocks;
};

/// gpu::TileLayout, and what else the kernels need of the plan.
struct DevicePlan {
  std::uint32_t rows;
  std::uint32_t columns;
  std::uint32_t tiles_across;
  std::uint32_t tiles;
  std::uint32_t bins;
  std::uint32_t slot_count;
  const float* normalization;
  /// Null if there is none.
  const float* dark;
  const std::uint32_t* first_bundle;
  const gpu::Bundle* bundles;
  const std::uint32_t* slots;
  const std::uint16_t* pixels;
  const float* weights;
  const std::uint32_t* first_slot;
};

/// Fails if the program holds no code that the current device can run.
cudaError_t probe_kernels();

cudaError_t enqueue_decode(const DeviceChunks& chunks, std::size_t element_bytes,
                           std::size_t most_blocks, const DeviceFrames& frames,
                           cudaStream_t stream);

/// `partials` is scratch memory, [group of frames][slot][kind][frame]. `sums` is as Sums::values.
cudaError_t enqueue_accumulate(const DevicePlan& plan, const DeviceFrames& frames, PixelType type,
                               const InvalidPixels& invalid, float* partials, double* sums,
                               cudaStream_t stream);

}  // namespace ringfold::cuda
