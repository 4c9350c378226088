// An LZ4 block decoder for bit planes, compiled once for each instruction set.
//
// Sparse planes are a quick and unpredictable mix of short copies and runs, which here take one
// path without a branch. The high planes are mostly one long match, which is not written at all.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_CODEC_LZ4_BLOCK_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_CODEC_LZ4_BLOCK_INL_HPP
#undef RINGFOLD_CODEC_LZ4_BLOCK_INL_HPP
#else
#define RINGFOLD_CODEC_LZ4_BLOCK_INL_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "codec/byte_order.hpp"
#include "codec/lz4.hpp"
#include "codec/sized_vector-inl.hpp"
#include "platform/arithmetic.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A match up to this long is copied without a loop.
inline constexpr std::size_t kWideBytes = 64;
/// Loops over longer ones take steps so large that their ends are seldom mispredicted.
inline constexpr std::size_t kStrideBytes = 3 * kWideBytes;
/// liblz4 writes nearly every run of one byte as a match from this near.
inline constexpr std::size_t kRunOffset = 2;

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

HWY_INLINE void combine_wide(std::uint8_t* to, const std::uint8_t* from, std::uint16_t word) {
  std::uint16_t held[kWideBytes / 2];
  std::memcpy(held, from, kWideBytes);
  for (std::uint16_t& own : held) own |= word;
  std::memcpy(to, held, kWideBytes);
}

#else

/// Copies kWideBytes with `word` or-ed into each pair. Reads all before it writes.
HWY_INLINE void combine_wide(std::uint8_t* to, const std::uint8_t* from, std::uint16_t word) {
  const hn::CappedTag<std::uint8_t, kWideBytes> d;
  constexpr std::size_t kStep = hn::MaxLanes(d);
  const auto words = hn::BitCast(d, hn::Set(hn::Repartition<std::uint16_t, decltype(d)>(), word));
  SizedVec<decltype(d)> held[kWideBytes / kStep];
  for (std::size_t i = 0; i < kWideBytes / kStep; ++i) held[i] = hn::LoadU(d, from + i * kStep);
  for (std::size_t i = 0; i < kWideBytes / kStep; ++i)
    hn::StoreU(hn::Or(held[i], words), d, to + i * kStep);
}

#endif

HWY_INLINE void copy_wide(std::uint8_t* to, const std::uint8_t* from) { combine_wide(to, from, 0); }

/// Copies at least up to `end`, from at least kWideBytes away.
HWY_INLINE void copy_strides(std::uint8_t* to, const std::uint8_t* from, const std::uint8_t* end) {
  do {
    for (std::size_t at = 0; at < kStrideBytes; at += kWideBytes) copy_wide(to + at, from + at);
    to += kStrideBytes;
    from += kStrideBytes;
  } while (to < end);
}

alignas(kWideBytes) inline constexpr std::uint8_t kZeros[kWideBytes]{};

/// Hides a value from the compiler, which would otherwise turn the choices that depend on it into
/// branches.
template <class T>
HWY_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

/// Writes the start of any match, and returns how many bytes of it are then right.
///
/// A run is not loaded as a vector, which would have to wait for the stores just before it.
HWY_INLINE std::size_t begin_match(std::uint8_t* out, std::size_t offset) {
  const std::uint8_t* const from = out - offset;
  const std::uint8_t* const zeros = opaque(kZeros);
  const std::uint8_t* const run = opaque(offset) == kRunOffset ? from : zeros;
  const std::uint8_t* const copied = opaque(offset) == kRunOffset ? zeros : from;
  std::uint16_t word = 0;
  std::memcpy(&word, run, sizeof word);
  combine_wide(out, copied, word);
  const std::size_t wide = opaque(kWideBytes);
  const std::size_t before_overlap = opaque(std::min(offset, wide));
  return opaque(opaque(offset) == kRunOffset ? wide : before_overlap);
}

/// Goes on after begin_match, at least up to `end`.
HWY_INLINE void finish_match(std::uint8_t* out, std::size_t offset, const std::uint8_t* end) {
  const std::uint8_t* const from = out - offset;
  if (offset <= kRunOffset) {
    const std::uint8_t pair[] = {from[0], from[offset - 1]};
    std::uint16_t word = 0;
    std::memcpy(&word, pair, sizeof word);
    for (; out < end; out += kStrideBytes) {
      for (std::size_t at = 0; at < kStrideBytes; at += kWideBytes)
        combine_wide(out + at, kZeros, word);
    }
    return;
  }
  // Each copy doubles the stretch that holds the pattern, until wide copies no longer overlap.
  while (offset < kWideBytes) {
    out += offset;
    offset *= 2;
    if (out >= end) return;
    copy_wide(out, from);
  }
  if (out + kWideBytes < end) copy_strides(out + kWideBytes, from + kWideBytes, end);
}

/// Adds the continuation bytes of a length. False if they run past `in_end`.
HWY_INLINE bool read_long_length(const std::uint8_t*& in, const std::uint8_t* in_end,
                                 std::size_t& length) {
  for (; in < in_end; in += 8, length += std::size_t{8} * 255) {
    const auto bytes = load_little_endian<std::uint64_t>(in);
    if (~bytes == 0) continue;
    const auto full = static_cast<std::size_t>(std::countr_one(bytes)) / 8;
    length += full * 255 + in[full];
    in += full + 1;
    return in <= in_end;
  }
  return false;
}

/// What a token says of its match, to be looked up in fewer steps than it takes to work out.
struct TokenTable {
  /// Up to the next token, if the literals are short and the length has no more than one byte.
  std::array<std::uint32_t, 256> sequence_bytes{};
  std::array<std::uint32_t, 256> length{};
  /// All ones if a byte of the length follows the offset.
  std::array<std::uint32_t, 256> continued{};

  constexpr TokenTable() {
    for (std::uint32_t token = 0; token < 256; ++token) {
      const bool is_long = (token & 0xF) == lz4::kLongLength;
      sequence_bytes[token] = 1 + (token >> 4) + 2 + (is_long ? 1 : 0);
      length[token] = (token & 0xF) + lz4::kShortestMatch;
      continued[token] = is_long ? 0xFF : 0;
    }
  }
};

/// For a match that only the block's last literals follow: if the planes repeat from some plane on,
/// writes up to that one's end and returns it. Otherwise null.
HWY_INLINE std::uint8_t* write_first_repeat(ByteSpan decoded, std::size_t plane_bytes,
                                            std::uint8_t* out, std::size_t offset,
                                            const std::uint8_t* last_literals) {
  if (plane_bytes % offset != 0 || plane_bytes < lz4::kLastLiterals) return nullptr;
  const auto pattern_start = static_cast<std::size_t>(out - decoded.data()) - offset;
  const std::size_t written = round_up(pattern_start, plane_bytes) + plane_bytes;
  if (written >= decoded.size()) return nullptr;
  std::uint8_t* const end = decoded.data() + written;
  finish_match(out, offset, end);
  return std::memcmp(end - lz4::kLastLiterals, last_literals, lz4::kLastLiterals) == 0 ? end
                                                                                       : nullptr;
}

/// See lz4::PlaneDecoder.
HWY_INLINE std::size_t decode_lz4_planes(ByteView block, ByteSpan decoded,
                                         std::size_t plane_bytes) {
  static constexpr TokenTable kTokens;
  constexpr std::size_t kLongestInOneByte = lz4::kShortestMatch + lz4::kLongLength + 255;
  const std::uint8_t* in = block.data();
  const std::uint8_t* const in_end = in + block.size();
  std::uint8_t* const out_begin = decoded.data();
  std::uint8_t* const out_end = out_begin + decoded.size();
  std::uint8_t* out = out_begin;

  while (HWY_LIKELY(in < in_end)) {
    const std::size_t token = *in;
    std::size_t literals = token >> 4;
    const std::uint8_t* after_literals = nullptr;
    if (HWY_LIKELY(literals < lz4::kLongLength)) {
      std::memcpy(out, in + 1, 16);
      after_literals = in + 1 + literals;
      in += kTokens.sequence_bytes[token];
    } else {
      ++in;
      if (!read_long_length(in, in_end, literals) ||
          std::cmp_greater(literals, std::min(in_end - in, out_end - out)))
        return 0;
      copy_strides(out, in, out + literals);
      after_literals = in + literals;
      in = after_literals + 2 + (kTokens.continued[token] & 1);
    }
    out += literals;
    if (HWY_UNLIKELY(out + lz4::kLastMatchStart > out_end)) {
      const bool ends_well = literals >= lz4::kLastLiterals || literals == decoded.size();
      return out == out_end && after_literals == in_end && ends_well ? decoded.size() : 0;
    }

    // What is read from beyond the block is harmless: the next token is then refused.
    const std::size_t offset = load_little_endian<std::uint16_t>(after_literals);
    std::size_t length = kTokens.length[token] + (kTokens.continued[token] & in[-1]);
    // An offset of 0 wraps round and fails too.
    if (HWY_UNLIKELY(offset - 1 >= static_cast<std::size_t>(out - out_begin))) return 0;
    if (HWY_UNLIKELY(length > begin_match(out, offset))) {
      if (length == kLongestInOneByte && !read_long_length(in, in_end, length)) return 0;
      const auto room = static_cast<std::size_t>(out_end - out) - lz4::kLastLiterals;
      if (length > room) return 0;
      if (length == room && in_end - in == 1 + lz4::kLastLiterals &&
          *in == lz4::kLastLiterals << 4) {
        if (const auto* end = write_first_repeat(decoded, plane_bytes, out, offset, in + 1))
          return static_cast<std::size_t>(end - out_begin);
      }
      finish_match(out, offset, out + length);
    }
    out += length;
  }
  return 0;
}

}  // namespace ringfold::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
