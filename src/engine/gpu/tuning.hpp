// The GPU engines' sizes, and the reason for each.
#pragma once

#include <cstddef>

namespace ringfold::gpu {

/// Pinned memory is filled and sent in pieces. Smaller ones queue for the driver, and larger ones
/// fall out of the cache: 512 KiB and 4 MiB each lose a quarter of the rate.
inline constexpr std::size_t kPieceBytes = std::size_t{2} << 20;
/// Block lengths are followed after each read of this size, while the bytes are in L2. After a
/// whole piece, that takes four times as long.
inline constexpr std::size_t kWalkBytes = std::size_t{256} << 10;
/// One piece is being filled while the other is on the link. A third gains 1% where the link is the
/// limit, and slows the reading, which costs 4% or more where the host's memory is.
inline constexpr std::size_t kPiecesPerWorker = 2;
/// One batch is being sent while the one before it is integrated.
inline constexpr std::size_t kBatchesInFlight = 2;
/// More readers than this only queue for the link.
inline constexpr std::size_t kMostWorkers = 16;

/// A batch of about this many pixels fills the largest GPUs, and bounds a worker's device memory.
inline constexpr std::size_t kBatchPixels = std::size_t{80} << 20;
/// The sums come back through pinned memory, which is slow to get.
inline constexpr std::size_t kBatchSums = std::size_t{1} << 20;
inline constexpr std::size_t kMostBatchFrames = 64;

/// Frames that are on the GPU already go in batches whose partial sums take no more than this.
inline constexpr std::size_t kResidentScratchBytes = std::size_t{256} << 20;
/// Freed memory up to this much is kept for the next call.
inline constexpr std::size_t kKeptPoolBytes = std::size_t{2} << 30;

/// Tiles are square, so that few rings cross each.
inline constexpr unsigned kTileSide = 32;
/// In on-chip memory. The odd length puts the pixels of a column into different banks.
inline constexpr unsigned kTileRowPixels = kTileSide + 1;
/// Frames that share one reading of the plan, and threads that share one run.
inline constexpr unsigned kGroupFrames = 8;
/// Runs that are summed side by side, by 32 threads.
inline constexpr unsigned kBundleRuns = 4;
inline constexpr unsigned kBundleThreads = kBundleRuns * kGroupFrames;
/// A thread adds at most 12 terms in float32, for an error below 1e-6.
inline constexpr unsigned kLongestRun = 12 * kGroupFrames;

}  // namespace ringfold::gpu
