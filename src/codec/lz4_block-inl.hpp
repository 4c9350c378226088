// An LZ4 block decoder for bit planes, compiled once for each instruction set. liblz4 is slow on
// the long, short-period matches of empty planes, which here become stores of whole vectors.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_CODEC_LZ4_BLOCK_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_CODEC_LZ4_BLOCK_INL_HPP
#undef RINGFOLD_CODEC_LZ4_BLOCK_INL_HPP
#else
#define RINGFOLD_CODEC_LZ4_BLOCK_INL_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "codec/byte_order.hpp"
#include "codec/lz4.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The unit of copying.
inline constexpr std::size_t kWideBytes = 32;

/// Reads all before it writes, so source and target may overlap.
template <std::size_t Count>
HWY_INLINE void copy_bytes(std::uint8_t* to, const std::uint8_t* from) {
  const hn::CappedTag<std::uint8_t, Count> d;
  if constexpr (hn::MaxLanes(d) == Count) {
    hn::StoreU(hn::LoadU(d, from), d, to);
  } else {
    std::uint8_t held[Count];
    std::memcpy(held, from, Count);
    std::memcpy(to, held, Count);
  }
}

/// Adds the continuation bytes of a length. False if they run past `in_end`.
HWY_INLINE bool read_long_length(const std::uint8_t*& in, const std::uint8_t* in_end,
                                 std::size_t& length) {
  for (;;) {
    if (HWY_UNLIKELY(in >= in_end)) return false;
    const std::size_t part = *in++;
    length += part;
    if (part != 255) return true;
  }
}

/// Repeats the `offset` bytes before `out`, a power of two up to 8, as far as `end`.
HWY_INLINE void repeat_word(std::uint8_t* out, const std::uint8_t* end, std::size_t offset) {
  const auto bytes = load_little_endian<std::uint64_t>(out - offset);
  const std::uint64_t period_mask = ~std::uint64_t{0} >> (64 - 8 * offset);
  // A one in the lowest bit of each period.
  static constexpr std::uint64_t kSpread[] = {0x0101010101010101, 0x0001000100010001,
                                              0x0000000100000001, 1};
  const std::uint64_t word = (bytes & period_mask) * kSpread[std::countr_zero(offset)];
  const hn::CappedTag<std::uint64_t, kWideBytes / 8> d64;
  const hn::Repartition<std::uint8_t, decltype(d64)> d8;
#if HWY_TARGET == HWY_SCALAR
  for (; out < end; out += sizeof word) std::memcpy(out, &word, sizeof word);
  static_cast<void>(d8);
#else
  const auto pattern = hn::BitCast(d8, hn::Set(d64, word));
  do {
    for (std::size_t at = 0; at < 2 * kWideBytes; at += hn::Lanes(d8))
      hn::StoreU(pattern, d8, out + at);
    out += 2 * kWideBytes;
  } while (out < end);
#endif
}

HWY_INLINE void copy_match(std::uint8_t* out, std::size_t offset, std::size_t length) {
  const std::uint8_t* const end = out + length;
  const std::uint8_t* from = out - offset;
  if (offset < kWideBytes && offset < length) {
    if (std::has_single_bit(offset) && offset <= 8) {
      repeat_word(out, end, offset);
      return;
    }
    // Each copy doubles the stretch that holds the pattern, until wide copies no longer overlap.
    for (; offset < kWideBytes && out < end; offset *= 2) {
      copy_bytes<kWideBytes>(out, from);
      out += offset;
    }
    if (out >= end) return;
  }
  do {
    copy_bytes<kWideBytes>(out, from);
    out += kWideBytes;
    from += kWideBytes;
  } while (out < end);
}

/// True if `block` decodes to exactly `decoded.size()` bytes. Whatever the block holds, no more
/// than lz4::kSlackBytes are read after its end, or written after the end of `decoded`.
HWY_INLINE bool decode_lz4_wide(ByteView block, ByteSpan decoded) {
  const std::uint8_t* in = block.data();
  const std::uint8_t* const in_end = in + block.size();
  std::uint8_t* const out_begin = decoded.data();
  std::uint8_t* const out_end = out_begin + decoded.size();
  std::uint8_t* out = out_begin;

  for (;;) {
    if (HWY_UNLIKELY(in >= in_end)) return false;
    const unsigned token = *in++;
    std::size_t literals = token >> 4;
    if (literals < lz4::kLongLength) {
      copy_bytes<16>(out, in);
    } else {
      if (!read_long_length(in, in_end, literals)) return false;
      if (HWY_UNLIKELY(literals > static_cast<std::size_t>(std::min(in_end - in, out_end - out))))
        return false;
      std::size_t done = 0;
      do {
        copy_bytes<kWideBytes>(out + done, in + done);
        copy_bytes<kWideBytes>(out + done + kWideBytes, in + done + kWideBytes);
        done += 2 * kWideBytes;
      } while (done < literals);
    }
    in += literals;
    out += literals;
    if (HWY_UNLIKELY(out + lz4::kLastMatchStart > out_end)) return out == out_end && in == in_end;

    // An offset read from beyond the block is harmless: the next token is then refused.
    const std::size_t offset = load_little_endian<std::uint16_t>(in);
    in += 2;
    std::size_t length = token & 0xF;
    if (length == lz4::kLongLength && !read_long_length(in, in_end, length)) return false;
    length += lz4::kShortestMatch;
    // An offset of 0 wraps round and fails too.
    if (HWY_UNLIKELY(offset - 1 >= static_cast<std::size_t>(out - out_begin))) return false;
    if (HWY_UNLIKELY(length + lz4::kLastLiterals > static_cast<std::size_t>(out_end - out)))
      return false;
    copy_match(out, offset, length);
    out += length;
  }
}

}  // namespace ringfold::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
