// The OpenCL engine's own sizes, and the reason for each. A device with lower limits gets less.
#pragma once

#include <chrono>
#include <cstddef>

#include "codec/bitshuffle.hpp"
#include "engine/gpu/tuning.hpp"

namespace ringfold::opencl {

/// Items that share an LZ4 block or a ring. Most copies are short, and on most GPUs so few items
/// run in step, which makes their barriers cheap.
inline constexpr std::size_t kLanes = 32;
/// Bins with fewer pixels than this get one item each, since joining the lanes would take longer.
inline constexpr std::size_t kLeastSharedBinEntries = 4 * kLanes;
/// A tile of 8 frames has about this many runs.
inline constexpr std::size_t kGroupItems = 256;

/// The room beyond a block keeps its input ahead of its output, and is the least that a long run of
/// literals moves between two barriers.
inline constexpr std::size_t kBlockBufferBytes = kUsualBlockBytes + 256;
/// The 4 more put the same pixel of 8 frames into different banks.
inline constexpr std::size_t kTilePlaces = gpu::kTileSide * gpu::kTileRowPixels + 4;
/// Drivers keep some local memory for themselves.
inline constexpr std::size_t kReservedLocalBytes = 256;

/// Some drivers spin in their own waits, so a worker sleeps and asks again. The naps grow.
inline constexpr std::chrono::microseconds kShortestNap{20};
inline constexpr std::chrono::microseconds kLongestNap{500};
/// A piece is due so soon that the driver's own wait takes over after this long.
inline constexpr std::chrono::microseconds kPieceNapping{300};

/// A node with many idle GPUs takes some seconds to wake them.
inline constexpr std::chrono::seconds kListingPatience{10};
/// For making a context and compiling kernels.
inline constexpr std::chrono::seconds kTrialPatience{60};

}  // namespace ringfold::opencl
