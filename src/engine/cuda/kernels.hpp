// The CUDA kernels, as calls that enqueue them. Every pointer is to device memory.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "engine/gpu/device_data.hpp"
#include "engine/pixel_rule.hpp"
#include "engine/pixel_sums.hpp"
#include "engine/scaling.hpp"
#include "engine/statistic.hpp"
#include "plan/plan.hpp"
#include "platform/pixel_type.hpp"

namespace ringfold::cuda {

/// Decoded frames, `stride_bytes` apart.
struct DeviceFrames {
  std::uint8_t* pixels;
  std::size_t stride_bytes;
  std::uint32_t count;
  gpu::FrameFlags* flags;
  /// For ErrorModel::variance: each frame's, in float32.
  const std::uint8_t* variances = nullptr;
  std::size_t variance_stride_bytes = 0;
};

/// Frames of the caller's, with any whole numbers of elements between neighbours.
struct StridedFrames {
  const std::uint8_t* first;
  std::ptrdiff_t frame_stride_bytes;
  std::ptrdiff_t row_stride_bytes;
  std::ptrdiff_t column_stride_bytes;
  std::uint32_t count;
  std::uint32_t rows;
  std::uint32_t columns;
};

struct DeviceChunks {
  const std::uint8_t* upload;
  const gpu::ChunkTask* tasks;
  const std::uint32_t* block_table;
  std::uint32_t frame_pixels;
  /// Laid out like the frames, for the planes of blocks too large for on-chip memory.
  std::uint8_t* large_blocks;
};

/// The rows of a composite to which some frames are added.
struct CompositeRows {
  std::uint32_t rows;
  /// The frames have so many columns, and the composite at least as many.
  std::uint32_t own_columns;
  std::uint32_t columns;
  /// These two are laid out like a frame, and may be the same. With the first, a sum goes on. With
  /// the second, it is left open and `values` are not written.
  const double* earlier_sums;
  double* open_sums;
  float* values;
};

/// The plan pixel by pixel, for faint frames. It has no bins if the pattern cannot use it.
struct DevicePhotons {
  std::uint32_t pixels;
  std::uint32_t bins;
  bool has_errors;
  /// This has a bit for each pixel, from the lowest of each byte.
  const std::uint8_t* unmasked;
  const std::uint32_t* first_entry;
  const PlanEntry* entries;
  const double* bin_normalization;
};

inline constexpr std::size_t kPhotonFloatsPerBin = 64;

/// gpu::TileLayout, and what else the kernels need of the plan.
struct DeviceTiles {
  Statistic statistic;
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
  DevicePhotons photons;
};

/// BinMajorPlan, with null for its empty arrays.
struct DeviceBins {
  Statistic statistic;
  std::uint32_t bins;
  std::uint32_t entries;
  const std::uint32_t* first_entry;
  const std::uint32_t* pixels;
  const float* weights;
  const float* normalizations;
  const float* darks;
  const std::uint32_t* shares;
};

/// One pattern's sums, as [frame][kind][bin].
struct DeviceSums {
  float* values;
  std::size_t frame_stride;
};

/// Fails if the program holds no code that the current device can run.
cudaError_t probe_kernels();

// CUDA loads a kernel when it is first used, and waits for the whole device to do so. These load
// all that a caller's stream may be given.
cudaError_t load_tile_kernels();
cudaError_t load_photon_kernels();
cudaError_t load_bin_kernels();
cudaError_t load_array_kernels();

cudaError_t enqueue_decode(const DeviceChunks& chunks, std::size_t element_bytes,
                           std::size_t most_blocks, const DeviceFrames& frames,
                           cudaStream_t stream);

cudaError_t enqueue_addition(const DeviceFrames& frames, PixelType type,
                             const InvalidPixels& invalid, const CompositeRows& rows,
                             cudaStream_t stream);

/// Writes the sums of the faint frames, and marks the others. `scratch` follows `is_bright` in one
/// buffer, and takes kPhotonFloatsPerBin for each frame and bin.
cudaError_t enqueue_faint_sums(const DevicePhotons& plan, const DeviceFrames& frames,
                               PixelType type, const InvalidPixels& invalid,
                               std::uint32_t* is_bright, float* scratch, const DeviceSums& sums,
                               cudaStream_t stream);

/// `scratch` takes a word for each frame of the whole groups. After those it takes what faint
/// frames need, and then the others' partial sums, as [group of frames][slot][kind][frame].
cudaError_t enqueue_sums(const DeviceTiles& plan, const DeviceFrames& frames, PixelType type,
                         const InvalidPixels& invalid, float* scratch, const DeviceSums& sums,
                         cudaStream_t stream);

/// `scratch` takes the pixels' values, and then any given variances, each as [frame][entry].
cudaError_t enqueue_sums(const DeviceBins& plan, const DeviceFrames& frames, PixelType type,
                         const InvalidPixels& invalid, float* scratch, const DeviceSums& sums,
                         cudaStream_t stream);

/// Copies the frames to `plain`, one after the other and row by row.
cudaError_t enqueue_packing(const StridedFrames& frames, std::size_t element_bytes,
                            std::uint8_t* plain, cudaStream_t stream);

/// `intensity` and `errors` are [frame][bin], and each may be null. So may `least_variances`.
cudaError_t enqueue_scaling(const DeviceSums& sums, std::uint32_t frames, std::uint32_t bins,
                            const float* least_variances, Scaling scaling, float* intensity,
                            float* errors, cudaStream_t stream);

/// Takes the frames that were sent and could be decoded.
cudaError_t enqueue_stack_sums(const DeviceFrames& frames, std::uint64_t sent_frames,
                               PixelType type, const InvalidPixels& invalid, std::uint32_t pixels,
                               PixelSums* sums, cudaStream_t stream);
cudaError_t enqueue_stack_merge(const PixelSums* more, std::uint32_t pixels, PixelSums* sums,
                                cudaStream_t stream);

}  // namespace ringfold::cuda
