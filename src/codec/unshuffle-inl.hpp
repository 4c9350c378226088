// Turns planes of bits or of bytes back into plain elements.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_CODEC_UNSHUFFLE_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_CODEC_UNSHUFFLE_INL_HPP
#undef RINGFOLD_CODEC_UNSHUFFLE_INL_HPP
#else
#define RINGFOLD_CODEC_UNSHUFFLE_INL_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <type_traits>

#include "codec/bit_planes.hpp"
#include "codec/sized_vector-inl.hpp"
#include "platform/buffer.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR

template <std::size_t ElementBytes>
std::size_t unshuffle_vectors(ByteView /*planes*/, std::size_t /*plane_bytes*/,
                              std::uint8_t* /*elements*/) {
  return 0;
}

#else

/// Bytes move only within their 128-bit block, so each block works on 128 elements of its own.
inline constexpr std::size_t kBlockBytes = 16;

/// Blocks of this size, such as Blosc's, leave L2 while those of the other lanes are decoded, so
/// the stores would wait for each line. Prefetching saves a sixth of such a frame's time on a Xeon.
inline constexpr std::size_t kLargeBlockBytes = std::size_t{64} << 10;
inline constexpr std::size_t kPrefetchedBytes = 4096;

using PlaneTag = hn::CappedTag<std::uint8_t, 64>;
using PlaneBytes = SizedVec<PlaneTag>;

/// One round of an 8×8 bit transposition in each byte of the rows.
template <int Distance>
HWY_INLINE void trade_bits(PlaneBytes (&rows)[8]) {
  const hn::Repartition<std::uint16_t, PlaneTag> d;
  const auto low_blocks = hn::Set(d, static_cast<std::uint16_t>(0xFFFF / ((1 << Distance) + 1)));
  HWY_UNROLL(8)
  for (int row = 0; row < 8; ++row) {
    if ((row & Distance) != 0) continue;
    const auto upper = hn::BitCast(d, rows[row]);
    const auto lower = hn::BitCast(d, rows[row + Distance]);
    const auto change = hn::And(hn::Xor(hn::ShiftRight<Distance>(upper), lower), low_blocks);
    rows[row] = hn::BitCast(PlaneTag(), hn::Xor(upper, hn::ShiftLeft<Distance>(change)));
    rows[row + Distance] = hn::BitCast(PlaneTag(), hn::Xor(lower, change));
  }
}

/// Writes byte 0 of each of `Count` vectors, which lie `Stride` apart, then byte 1, and so on.
template <std::size_t Count, std::size_t Stride>
HWY_INLINE void interleave_bytes(const PlaneBytes* in, PlaneBytes* out) {
  if constexpr (Count == 1) {
    *out = *in;
  } else {
    PlaneBytes even[Count / 2];
    PlaneBytes odd[Count / 2];
    interleave_bytes<Count / 2, 2 * Stride>(in, even);
    interleave_bytes<Count / 2, 2 * Stride>(in + Stride, odd);
    for (std::size_t i = 0; i < Count / 2; ++i) {
      // Highway's templates know SVE's own types only, which the casts give.
      const PlaneTag d;
      out[2 * i] = hn::InterleaveLower(d, hn::BitCast(d, even[i]), hn::BitCast(d, odd[i]));
      out[2 * i + 1] = hn::InterleaveUpper(d, hn::BitCast(d, even[i]), hn::BitCast(d, odd[i]));
    }
  }
}

template <class D>
HWY_INLINE void store_blocks(D d, hn::Vec<D> blocks, std::uint8_t* first, std::size_t stride) {
  if constexpr (hn::MaxLanes(d) == kBlockBytes) {
    hn::StoreU(blocks, d, first);
  } else {
    const hn::Half<D> half;
    store_blocks(half, hn::LowerHalf(half, blocks), first, stride);
    store_blocks(half, hn::UpperHalf(half, blocks),
                 first + hn::MaxLanes(half) / kBlockBytes * stride, stride);
  }
}

/// Does as many columns as fill whole vectors, and returns that count.
template <std::size_t ElementBytes>
std::size_t unshuffle_vectors(ByteView planes, std::size_t plane_bytes, std::uint8_t* elements) {
  const PlaneTag d;
  const std::size_t last_plane = planes.size() / plane_bytes - 1;
  const std::uint8_t* starts[8 * ElementBytes];
  for (std::size_t plane = 0; plane < 8 * ElementBytes; ++plane)
    starts[plane] = planes.data() + std::min(plane, last_plane) * plane_bytes;
  const std::size_t block_bytes = 8 * ElementBytes * plane_bytes;
  const bool is_large = block_bytes >= kLargeBlockBytes;
  std::size_t column = 0;
  for (; column + hn::Lanes(d) <= plane_bytes; column += hn::Lanes(d)) {
    // Each byte of the elements is put in order by itself, since the high ones are mostly zero.
    PlaneBytes bytes[ElementBytes][8];
    for (std::size_t byte = 0; byte < ElementBytes; ++byte) {
      if (byte > 0 && 8 * (byte - 1) >= last_plane) {
        for (std::size_t i = 0; i < 8; ++i) bytes[byte][i] = bytes[byte - 1][i];
        continue;
      }
      PlaneBytes rows[8];
      PlaneBytes any = hn::Zero(d);
      for (std::size_t bit = 0; bit < 8; ++bit) {
        rows[bit] = hn::LoadU(d, starts[8 * byte + bit] + column);
        any = hn::Or(any, rows[bit]);
      }
      if (hn::AllTrue(d, hn::Eq(any, hn::Zero(d)))) {
        for (PlaneBytes& own : bytes[byte]) own = hn::Zero(d);
        continue;
      }
      trade_bits<1>(rows);
      trade_bits<2>(rows);
      trade_bits<4>(rows);
      interleave_bytes<8, 1>(rows, bytes[byte]);
    }
    std::uint8_t* next = elements + 8 * column * ElementBytes;
    const std::size_t share_bytes = ElementBytes * hn::Lanes(d);
    const std::size_t ahead = 8 * column * ElementBytes + kPrefetchedBytes;
    const bool looks_ahead = is_large && ahead + 8 * share_bytes <= block_bytes;
    for (std::size_t i = 0; i < 8; ++i) {
      for (std::size_t at = 0; looks_ahead && at < share_bytes; at += kCacheLineBytes)
        __builtin_prefetch(elements + ahead + i * share_bytes + at, 1);
      PlaneBytes own[ElementBytes];
      for (std::size_t byte = 0; byte < ElementBytes; ++byte) own[byte] = bytes[byte][i];
      PlaneBytes ordered[ElementBytes];
      interleave_bytes<ElementBytes, 1>(own, ordered);
      for (std::size_t part = 0; part < ElementBytes; ++part, next += kBlockBytes)
        store_blocks(d, ordered[part], next, 8 * ElementBytes * kBlockBytes);
    }
  }
  return column;
}

#endif

inline void unshuffle_bit_planes(ByteView planes, std::size_t element_bytes, ByteSpan elements) {
  const std::size_t plane_bytes = elements.size() / element_bytes / 8;
  if (plane_bytes == 0) return;
  std::size_t done = 0;
  if (element_bytes == 1) done = unshuffle_vectors<1>(planes, plane_bytes, elements.data());
  if (element_bytes == 2) done = unshuffle_vectors<2>(planes, plane_bytes, elements.data());
  if (element_bytes == 4) done = unshuffle_vectors<4>(planes, plane_bytes, elements.data());
  if (element_bytes == 8) done = unshuffle_vectors<8>(planes, plane_bytes, elements.data());
  const std::size_t last_plane = planes.size() / plane_bytes - 1;
  for (std::size_t byte = 0; byte < element_bytes; ++byte) {
    for (std::size_t column = done; column < plane_bytes; ++column) {
      std::uint8_t rows[8];
      for (std::size_t bit = 0; bit < 8; ++bit)
        rows[bit] = planes[std::min(8 * byte + bit, last_plane) * plane_bytes + column];
      const std::uint64_t bytes = gather_element_bytes(rows, 1, 0, 0);
      for (std::size_t i = 0; i < 8; ++i)
        elements[(8 * column + i) * element_bytes + byte] =
            static_cast<std::uint8_t>(bytes >> (8 * i));
    }
  }
}

/// With a constant `element_bytes` the compiler turns this into vector shuffles.
template <class Size>
HWY_INLINE void join_bytes(const std::uint8_t* HWY_RESTRICT planes, std::size_t plane_bytes,
                           Size element_bytes, std::size_t count,
                           std::uint8_t* HWY_RESTRICT elements) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < element_bytes; ++byte)
      elements[i * element_bytes + byte] = planes[byte * plane_bytes + i];
  }
}

inline void unshuffle_byte_planes(ByteView planes, std::size_t element_bytes,
                                  std::size_t first_element, ByteSpan elements) {
  const auto join = [&](auto size) HWY_ATTR {
    join_bytes(planes.data() + first_element, planes.size() / size, size, elements.size() / size,
               elements.data());
  };
  if (element_bytes == 2) {
    join(std::integral_constant<std::size_t, 2>{});
  } else if (element_bytes == 4) {
    join(std::integral_constant<std::size_t, 4>{});
  } else {
    join(element_bytes);
  }
}

}  // namespace ringfold::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
