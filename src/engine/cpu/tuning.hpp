// The CPU engine's sizes, and the reason for each.
#pragma once

#include <cstddef>

namespace ringfold::cpu {

/// Frames a pass. Their counts of one pixel fill an AVX2 register as 16-bit integers and an
/// AVX-512 register as floats, and the plan is read once for them all.
inline constexpr std::size_t kLanes = 16;

/// A job that never uses the lanes has its frames done one by one, so its batches only save trips
/// to the queue.
inline constexpr std::size_t kDecodedBatchFrames = 4;

/// Frames that can only be decoded whole wait in memory for the lanes. A worker spends up to this
/// much on them, which fills half the lanes with frames of 4 million 32-bit pixels.
inline constexpr std::size_t kWholeFramesBytes = std::size_t{144} << 20;
/// With fewer busy lanes, the summing would take as long as the decoding.
inline constexpr std::size_t kLeastWholeFrames = 4;

/// The pixels of one word in a bit plane.
inline constexpr std::size_t kWordPixels = 64;

/// Bit planes need little cache besides a tile, so their windows can be large and their system
/// calls few. Those of all lanes then fill half of a server core's L2.
inline constexpr std::size_t kPlaneWindowBytes = std::size_t{64} << 10;

/// Plain pixels go into the lanes so many at a time. As floats they fill a block of the usual size.
inline constexpr std::size_t kPlainStripPixels = 2048;

/// A frame may have one in so many of the pixels that it has shown added by themselves, and has a
/// lead of one in so many of all its pixels.
struct ApartShare {
  std::size_t of_shown;
  std::size_t of_all;

  [[nodiscard]] constexpr std::size_t most(std::size_t shown, std::size_t all) const {
    return shown / of_shown + all / of_all;
  }
};
/// A photon that is listed costs as much as 120 pixels in the lanes. With half that share, a frame
/// that proves not to be faint has lost nothing.
inline constexpr ApartShare kFaintShare{256, 4096};
/// Beyond this share of counts that do not fit, a second sweep with wide tiles is quicker.
inline constexpr ApartShare kUnfittingShare{128, 1024};
/// A frame is no longer faint once one in so many pixels of a strip has counts.
inline constexpr std::size_t kPixelsPerBright = 8;

/// Counts that fit in this many bits go through the vector kernels; the others one by one.
inline constexpr std::size_t kTilePlanes = 16;

/// A tile of all lanes takes 256 KiB, which stays in L2. It is a whole number of blocks.
inline constexpr std::size_t kTilePixels = 8192;

/// Each of two float32 accumulators then adds at most 16 terms, for an error below 1e-6.
inline constexpr std::size_t kLongestRun = 32;

/// Half of AVX2's registers. The others hold counts and weights.
inline constexpr std::size_t kSpanAccumulators = 8;

/// Each bin of a span needs an accumulator for its signal and one for its variance.
inline constexpr std::size_t kMostSpanBins = kSpanAccumulators / 2;

/// For the same error with one accumulator a bin, which is handed on through `span_bins` runs.
constexpr std::size_t longest_span_run(std::size_t span_bins) {
  return kLongestRun / 2 + 2 - span_bins;
}

/// Weights are squared so many at a time, a vector at once, into a buffer that stays in L1.
inline constexpr std::size_t kSquaredWeights = 256;

/// Runs are sorted by length, so that the loop's exit can be predicted, but only among this many
/// neighbours, so that pixels shared between bins are still in L1 when they are needed again.
inline constexpr std::size_t kSortedRuns = 64;

/// The plan comes from memory, and the processor's own prefetching stops at the end of each page.
inline constexpr std::size_t kPrefetchedEntries = 512;

/// The lanes' sums of so many bins take 1 MiB. Beyond that, as for a cake, they come from memory in
/// an order that the processor cannot foresee, and the wait grows with the number of busy cores.
inline constexpr std::size_t kMostCachedBins = 8192;
inline constexpr std::size_t kPrefetchedRuns = 16;

/// The general pass's tile: 128 KiB of floats, which stay in L2. Smaller ones make shorter runs.
inline constexpr std::size_t kQuadTilePixels = 32768;

/// Frames in memory that share one reading of the plan, which is twice the size of a frame.
inline constexpr std::size_t kArrayGroupFrames = 8;

/// Starting a thread takes about as long as summing this many pixels.
inline constexpr std::size_t kLeastPixelsPerThread = std::size_t{1} << 17;

/// A band's values take 256 KiB, and stay in L2. It is about a cache line wide on a large detector.
inline constexpr std::size_t kBandEntries = std::size_t{1} << 16;

/// The scatter of fewer pixels than this is often a small difference of large sums.
inline constexpr double kLeastScatteredPixels = 32;

}  // namespace ringfold::cpu
