// The constants of `ringfold compress`, each with its reason.
#pragma once

#include <cstddef>

namespace ringfold::compress_tuning {

/// Small frames go in batches of about this size, which pay for a hand-over or a kernel launch.
inline constexpr std::size_t kBatchBytes = std::size_t{4} << 20;
inline constexpr std::size_t kMostBatchFrames = 256;

/// One is being encoded while another waits for a worker or for the writer.
inline constexpr std::size_t kBatchesPerWorker = 2;

/// Chunks that only HDF5 can decode wait in memory for their workers.
inline constexpr std::size_t kMostHeldBytes = std::size_t{256} << 20;

/// The disk starts on the file in steps of this size, and not only once it is complete.
inline constexpr std::size_t kStoringStepBytes = std::size_t{32} << 20;

// `auto` takes a GPU if both of these hold. `./run bench --parts compression` measures them.

/// About this many keep the one thread that writes busy without a GPU.
inline constexpr std::size_t kMostWorkersHelpedByGpu = 16;
/// With fewer pixels for each worker, opening the GPU takes longer than it saves.
inline constexpr std::size_t kLeastGpuBytesPerWorker = std::size_t{512} << 20;

}  // namespace ringfold::compress_tuning
