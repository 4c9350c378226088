// The stated limits. Each is checked before the allocation that it guards.
#pragma once

#include <cstddef>

namespace ringfold::limits {

/// This is seven times the largest detector of today. The engines' integer sums rely on it.
inline constexpr std::size_t kFramePixels = std::size_t{1} << 27;
inline constexpr std::size_t kBins = std::size_t{1} << 22;
/// An entry is a pair of a pixel and a bin, and takes 8 bytes in the plan and 6 in an engine.
inline constexpr std::size_t kPlanEntries = std::size_t{1} << 30;
/// This holds for stored and decoded bytes, because offsets within a chunk are 32 bits wide.
inline constexpr std::size_t kChunkBytes = (std::size_t{1} << 31) - 1;
/// A job keeps two bytes in memory for each of its frames.
inline constexpr std::size_t kFrames = std::size_t{1} << 28;
inline constexpr std::size_t kTextFileBytes = std::size_t{1} << 20;
inline constexpr std::size_t kLogTableBytes = std::size_t{1} << 30;
/// This bounds the bins of a curve times the bins that one pixel may span.
inline constexpr std::size_t kCorrelations = std::size_t{1} << 24;
/// This bounds virtual datasets over virtual datasets, and groups within groups.
inline constexpr int kLinkDepth = 16;
inline constexpr int kThreads = 4096;

}  // namespace ringfold::limits
