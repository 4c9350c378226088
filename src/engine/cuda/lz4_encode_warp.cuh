// An LZ4 block encoded by one warp, which looks for a match at 32 places at once and takes the
// first. Every branch around a warp-wide call depends only on values that all threads share.
#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/cuda/lz4_warp.cuh"

namespace ringfold::cuda {

inline constexpr unsigned kHashBits = 11;
inline constexpr unsigned kHashEntries = 1U << kHashBits;

/// The bytes from `start` to `end` repeat those that lie `offset` before them.
struct Match {
  unsigned start;
  unsigned end;
  unsigned offset;
};

__device__ __forceinline__ unsigned hash_of(std::uint32_t word) {
  constexpr unsigned kGoldenRatio = 0x9E3779B1;
  return word * kGoldenRatio >> (32 - kHashBits);
}

/// 32 if no bit is set.
__device__ __forceinline__ unsigned lowest_bit(unsigned bits) {
  return bits == 0 ? 32 : static_cast<unsigned>(__ffs(static_cast<int>(bits))) - 1;
}

/// kWarpThreads if it holds for none.
__device__ __forceinline__ unsigned first_lane_where(bool condition) {
  return lowest_bit(__ballot_sync(kWholeWarp, condition));
}

__device__ __forceinline__ unsigned value_of_lane(unsigned value, unsigned lane) {
  return __shfl_sync(kWholeWarp, value, static_cast<int>(lane));
}

/// Grows the shortest match, at `start`, as far as `last_end` and up to 32 bytes towards
/// `first_start`.
__device__ __forceinline__ Match grow_match(const std::uint8_t* in, unsigned start, unsigned offset,
                                            unsigned first_start, unsigned last_end) {
  const unsigned back = threadIdx.x + 1;
  const unsigned earlier = first_lane_where(start < std::max(first_start, offset) + back ||
                                            in[start - back] != in[start - back - offset]);
  for (unsigned at = start + lz4::kShortestMatch + 4 * threadIdx.x;; at += kWarpWordBytes) {
    const unsigned equal_bytes =
        at < last_end
            ? lowest_bit(unaligned_word_at(in, at) ^ unaligned_word_at(in, at - offset)) / 8
            : 0;
    const unsigned last_lane = first_lane_where(equal_bytes < 4);
    if (last_lane < kWarpThreads)
      return {start - earlier, std::min(value_of_lane(at + equal_bytes, last_lane), last_end),
              offset};
  }
}

/// The first match that is found from `from` on, or one that starts at `size` if there is none.
/// `latest` holds, for each hash of 4 bytes, the last place before `from` where it was seen, or 0.
__device__ __forceinline__ Match find_match(const std::uint8_t* in, unsigned from, unsigned size,
                                            unsigned* latest) {
  for (unsigned window = from; window + lz4::kLastMatchStart <= size; window += kWarpThreads) {
    const unsigned at = window + threadIdx.x;
    const bool may_start = at > 0 && at + lz4::kLastMatchStart <= size;
    const std::uint32_t word = may_start ? unaligned_word_at(in, at) : 0;
    unsigned* entry = latest + hash_of(word);
    const unsigned seen = *entry;
    const bool repeats = may_start && unaligned_word_at(in, seen) == word;
    // The table knows nothing of this window, and most matches in bit planes are runs of one byte.
    const bool runs_on = may_start && unaligned_word_at(in, at - 1) == word;
    const unsigned finder = first_lane_where(repeats || runs_on);
    __syncwarp();
    // The maximum does not depend on which thread comes first, so neither does the output.
    if (may_start && threadIdx.x <= finder) atomicMax(entry, at);
    __syncwarp();
    if (finder == kWarpThreads) continue;

    const unsigned start = window + finder;
    const unsigned last_end = size - lz4::kLastLiterals;
    const unsigned offset = value_of_lane(repeats ? at - seen : 1, finder);
    const Match match = grow_match(in, start, offset, from, last_end);
    if (offset == 1 || value_of_lane(runs_on ? 1 : 0, finder) == 0) return match;
    const Match run = grow_match(in, start, 1, from, last_end);
    return run.end - run.start > match.end - match.start ? run : match;
  }
  return {size, size, 0};
}

/// Writes what a nibble cannot hold of `length`, and returns the place after it.
__device__ __forceinline__ unsigned write_long_length(std::uint8_t* out, unsigned to,
                                                      unsigned length) {
  if (length < lz4::kLongLength) return to;
  const unsigned rest = length - lz4::kLongLength;
  const unsigned full_bytes = rest / 255;
  for (unsigned i = threadIdx.x; i <= full_bytes; i += kWarpThreads)
    out[to + i] = static_cast<std::uint8_t>(i < full_bytes ? 255 : rest % 255);
  return to + full_bytes + 1;
}

__device__ __forceinline__ unsigned nibble_of(unsigned length) {
  return length < lz4::kLongLength ? length : lz4::kLongLength;
}

/// Returns the encoded size. `in` is aligned to a word, and `size` is a multiple of 4 below 65,536.
/// `latest` is room for kHashEntries. Each byte of `out` is written once, and never read.
__device__ __forceinline__ unsigned encode_lz4(const std::uint8_t* in, unsigned size,
                                               unsigned* latest, std::uint8_t* out) {
  const unsigned lane = threadIdx.x;
  for (unsigned i = lane; i < kHashEntries; i += kWarpThreads) latest[i] = 0;
  __syncwarp();
  for (unsigned from = 0, to = 0;;) {
    const Match match = find_match(in, from, size, latest);
    const bool is_last = match.start == size;
    const unsigned literals = match.start - from;
    const unsigned length = is_last ? 0 : match.end - match.start - lz4::kShortestMatch;
    if (lane == 0)
      out[to] = static_cast<std::uint8_t>(nibble_of(literals) << 4 | nibble_of(length));
    to = write_long_length(out, to + 1, literals);
    for (unsigned i = lane; i < literals; i += kWarpThreads) out[to + i] = in[from + i];
    to += literals;
    if (is_last) return to;
    if (lane < 2) out[to + lane] = static_cast<std::uint8_t>(match.offset >> (8 * lane));
    to = write_long_length(out, to + 2, length);
    from = match.end;
    // The words across a match's end are where a repeating pattern breaks, and so tell most.
    if (lane < 3)
      atomicMax(latest + hash_of(unaligned_word_at(in, from - 1 - lane)), from - 1 - lane);
    __syncwarp();
  }
}

}  // namespace ringfold::cuda
