// An LZ4 block decoded by one warp. All its threads parse the same bytes, and share the copying.
#pragma once

#include <cstdint>

#include "codec/lz4.hpp"
#include "engine/cuda/launch.cuh"

namespace ringfold::cuda {

/// Copies move whole words, and so may write up to this many bytes too many.
inline constexpr unsigned kOvershootBytes = 3;
inline constexpr unsigned kWarpWordBytes = 4 * kWarpThreads;
/// Shorter matches do not repay the setting up of wider copies.
inline constexpr unsigned kLeastPlanesBytes = 4 * kWarpWordBytes;

// Addresses are offsets from a base that is aligned to a word, and in place to a vector.

__device__ __forceinline__ std::uint32_t& word_at(std::uint8_t* base, unsigned offset) {
  return *reinterpret_cast<std::uint32_t*>(base + offset);
}

__device__ __forceinline__ std::uint32_t unaligned_word_at(const std::uint8_t* base,
                                                           unsigned offset) {
  const auto* words = reinterpret_cast<const std::uint32_t*>(base + (offset & ~3U));
  return __funnelshift_r(words[0], words[1], 8 * offset);
}

/// How many bytes to copy one to a thread: all, or as many as leave the rest aligned.
__device__ __forceinline__ unsigned head_bytes(unsigned to, unsigned count) {
  return count <= kWarpThreads ? count : kWarpThreads - to % 4;
}

/// Up to one for each thread.
__device__ __forceinline__ void copy_bytes(std::uint8_t* out, unsigned to, const std::uint8_t* in,
                                           unsigned from, unsigned count) {
  const unsigned lane = threadIdx.x;
  const unsigned byte = lane < count ? in[from + lane] : 0;
  __syncwarp();
  if (lane < count) out[to + lane] = static_cast<std::uint8_t>(byte);
  __syncwarp();
}

/// The source may overlap the target if it lies after it, or kWarpWordBytes or more before it.
__device__ __forceinline__ void copy_forward(std::uint8_t* out, unsigned to, const std::uint8_t* in,
                                             unsigned from, unsigned count) {
  const unsigned lane = threadIdx.x;
  const unsigned head = head_bytes(to, count);
  copy_bytes(out, to, in, from, head);
  for (unsigned done = head; done < count; done += kWarpWordBytes) {
    const unsigned at = done + 4 * lane;
    const std::uint32_t word = at < count ? unaligned_word_at(in, from + at) : 0;
    __syncwarp();
    if (at < count) word_at(out, to + at) = word;
    __syncwarp();
  }
}

/// Continues the `period` bytes before `to`. Returns how many of `count` it wrote: all, or enough
/// for the rest to be copied from far enough back.
__device__ __forceinline__ unsigned repeat_pattern(std::uint8_t* out, unsigned to, unsigned period,
                                                   unsigned count) {
  const unsigned lane = threadIdx.x;
  if (period > 4 || period == 3) {
    count = count < kWarpWordBytes ? count : kWarpWordBytes;
#pragma unroll 1
    for (unsigned at = lane; at < count; at += kWarpThreads)
      out[to + at] = out[to - period + at % period];
  } else {
    const unsigned head = head_bytes(to, count);
    if (lane < head) out[to + lane] = out[to - period + (lane & (period - 1))];
    if (head < count) {
      __syncwarp();
      const std::uint32_t word = word_at(out, to + head - 4);
#pragma unroll 1
      for (unsigned at = head + 4 * lane; at < count; at += kWarpWordBytes)
        word_at(out, to + at) = word;
    }
  }
  __syncwarp();
  return count;
}

/// High planes often repeat the one before, which lies a whole number of vectors back. Returns how
/// many of `count` it wrote.
__device__ __forceinline__ unsigned repeat_planes(std::uint8_t* out, unsigned to, unsigned offset,
                                                  unsigned count) {
  constexpr unsigned kVectorBytes = sizeof(uint4);
  const unsigned head = (0 - to) % kVectorBytes;
  copy_bytes(out, to, out, to - offset, head);
  auto* target = reinterpret_cast<uint4*>(out + to + head);
  const unsigned period = offset / kVectorBytes;
  const unsigned vectors = (count - head) / kVectorBytes;
#pragma unroll 1
  for (unsigned place = threadIdx.x; place < period && place < vectors; place += kWarpThreads) {
    const uint4 vector = (target - period)[place];
    for (unsigned at = place; at < vectors; at += period) target[at] = vector;
  }
  __syncwarp();
  return head + vectors * kVectorBytes;
}

__device__ __forceinline__ void copy_match(std::uint8_t* out, unsigned to, unsigned offset,
                                           unsigned count) {
  if (offset < count && offset < kWarpWordBytes) {
    const unsigned done = repeat_pattern(out, to, offset, count);
    if (done == count) return;
    to += done;
    count -= done;
    offset *= (kWarpWordBytes + offset - 1) / offset;
  }
  copy_forward(out, to, out, to - offset, count);
}

/// Most matches are short, and either stay clear of their source or repeat 1, 2 or 4 bytes. No byte
/// of those waits for another. False, with nothing done, for any other match.
__device__ __forceinline__ bool copy_simple_match(std::uint8_t* out, unsigned to, unsigned offset,
                                                  unsigned count) {
  const unsigned period_mask = offset >= count ? ~0U : offset - 1;
  if (count > kWarpWordBytes || (offset < count && (offset & period_mask) != 0)) return false;
#pragma unroll 1
  for (unsigned at = threadIdx.x; at < count; at += kWarpThreads)
    out[to + at] = out[to - offset + (at & period_mask)];
  __syncwarp();
  return true;
}

/// Nine sequences in ten have few literals and at most one more byte of length, and need fewer
/// instructions. Stops before any other, near either end, and at anything wrong.
template <bool InPlace>
__device__ __forceinline__ void decode_short_sequences(const std::uint8_t* in, unsigned& next,
                                                       unsigned in_end, std::uint8_t* out,
                                                       unsigned& written, unsigned out_end) {
  // A token, its literals, an offset and a byte of length.
  constexpr unsigned kMostReadBytes = 1 + lz4::kLongLength + 2 + 1;
  while (next + kMostReadBytes <= in_end) {
    const unsigned token = in[next];
    const unsigned literals = token >> 4;
    const std::uint8_t* tail = in + next + 1 + literals;
    const unsigned offset = tail[0] | unsigned{tail[1]} << 8;
    const bool is_long = (token & 0xF) == lz4::kLongLength;
    const unsigned more = is_long ? tail[2] : 0;
    const unsigned length = (token & 0xF) + more + lz4::kShortestMatch;
    const unsigned after = next + literals + (is_long ? 4 : 3);
    const unsigned match_start = written + literals;
    const unsigned match_end = match_start + length;
    if (literals == lz4::kLongLength || more == 255 || offset - 1 >= match_start ||
        match_end + lz4::kLastMatchStart > out_end ||
        (InPlace && match_end + kOvershootBytes > after)) {
      return;
    }
    copy_bytes(out, written, in, next + 1, literals);
    if (!copy_simple_match(out, match_start, offset, length))
      copy_match(out, match_start, offset, length);
    next = after;
    written = match_end;
  }
}

/// Adds the continuation bytes of a length. False if they run past `in_end`, or it passes `limit`.
__device__ __forceinline__ bool read_long_length(const std::uint8_t* in, unsigned& next,
                                                 unsigned in_end, unsigned limit,
                                                 unsigned& length) {
  for (;;) {
    if (next >= in_end || length > limit) return false;
    const unsigned part = in[next++];
    length += part;
    if (part != 255) return true;
  }
}

/// True if in[next, in_end) decodes to exactly `out_end` bytes, a multiple of 4. Up to 8 bytes
/// after `in_end` may be read. With `InPlace`, `in` and `out` are one buffer with the input at its
/// end.
template <bool InPlace>
__device__ __forceinline__ bool decode_lz4(const std::uint8_t* in, unsigned next, unsigned in_end,
                                           std::uint8_t* out, unsigned out_end) {
  for (unsigned written = 0;;) {
    decode_short_sequences<InPlace>(in, next, in_end, out, written, out_end);
    if (next >= in_end) return false;
    const unsigned token = in[next++];
    unsigned literals = token >> 4;
    if (literals == lz4::kLongLength && !read_long_length(in, next, in_end, out_end, literals))
      return false;
    const unsigned literals_from = next;
    const unsigned match_start = written + literals;
    next += literals;
    if (match_start + lz4::kLastMatchStart > out_end || next >= in_end) {
      if (match_start != out_end || next != in_end) return false;
      copy_forward(out, written, in, literals_from, literals);
      return true;
    }

    const unsigned offset = in[next] | unsigned{in[next + 1]} << 8;
    next += 2;
    unsigned length = token & 0xF;
    if (length == lz4::kLongLength && !read_long_length(in, next, in_end, out_end, length))
      return false;
    length += lz4::kShortestMatch;
    const unsigned match_end = match_start + length;
    // An offset of 0 wraps round and fails too.
    if (offset - 1 >= match_start || match_end + lz4::kLastLiterals > out_end) return false;
    // Only a block with more input left than its output could hold catches up with that input.
    if (InPlace && match_end + kOvershootBytes > next) return false;

    copy_forward(out, written, in, literals_from, literals);
    const bool repeats_planes = InPlace && length >= kLeastPlanesBytes &&
                                offset >= kWarpWordBytes && offset % sizeof(uint4) == 0;
    const unsigned done = repeats_planes ? repeat_planes(out, match_start, offset, length) : 0;
    copy_match(out, match_start + done, offset, length - done);
    written = match_end;
  }
}

}  // namespace ringfold::cuda
