// From bit planes, frame by frame, to counts with the frames in the vector lanes.
//
// First the 16-bit words of each plane are transposed across frames, so that a vector holds the
// same 16 pixels of one plane of all frames. Then the bits are transposed across planes, so that a
// vector holds one pixel of all frames. Empty planes take no part in either step.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_TRANSPOSE_STRIP_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_TRANSPOSE_STRIP_INL_HPP
#undef RINGFOLD_ENGINE_CPU_TRANSPOSE_STRIP_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_TRANSPOSE_STRIP_INL_HPP
#endif

#include <hwy/highway.h>

#include "codec/byte_order.hpp"
#include "codec/sized_vector-inl.hpp"
#include "engine/cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using ringfold::HWY_NAMESPACE::SizedVec;

#undef RINGFOLD_AVX512
#define RINGFOLD_AVX512 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)

/// With AVX-512, the two halves of a vector work on neighbouring cells.
inline constexpr std::size_t kCellsAtOnce = RINGFOLD_AVX512 ? 2 : 1;

using WordTag = hn::CappedTag<std::uint16_t, kCellsAtOnce * kLanes>;
using Words = SizedVec<WordTag>;

/// A cell is the 128 pixels of one plane that fill a 128-bit block.
inline constexpr std::size_t kCellWords = 8;
inline constexpr std::size_t kWordBits = 16;

using LaneTag = hn::CappedTag<std::uint16_t, kLanes>;

#if HWY_TARGET == HWY_SCALAR

template <class CellOf>
HWY_INLINE void transpose_words(CellOf cell_of, Words (&words)[kCellWords]) {
  for (std::size_t w = 0; w < kCellWords; ++w) {
    words[w] = hn::Set(WordTag(), load_little_endian<std::uint16_t>(cell_of(0) + 2 * w));
  }
}

#else

/// One frame's cells and, in the upper half of a vector of 256 bits or more, those of the frame 8
/// lanes on.
template <class D, class CellOf>
HWY_INLINE hn::Vec<D> load_cells(D d, CellOf cell_of, std::size_t frame) {
  const hn::Repartition<std::uint8_t, D> bytes;
  if constexpr (hn::MaxLanes(d) == kCellWords) {
    return hn::BitCast(d, hn::Load(bytes, cell_of(frame)));
  } else {
    const hn::Half<decltype(bytes)> half;
    return hn::BitCast(d, hn::Combine(bytes, hn::Load(half, cell_of(frame + kCellWords)),
                                      hn::Load(half, cell_of(frame))));
  }
}

template <class Unit>
HWY_INLINE void interleave(Words first, Words second, Words& lower, Words& upper) {
  const hn::Repartition<Unit, WordTag> d;
  lower =
      hn::BitCast(WordTag(), hn::InterleaveLower(d, hn::BitCast(d, first), hn::BitCast(d, second)));
  upper =
      hn::BitCast(WordTag(), hn::InterleaveUpper(d, hn::BitCast(d, first), hn::BitCast(d, second)));
}

/// The last round. With AVX-512 it also brings each cell's 16 lanes into one half of the vector.
HWY_INLINE void interleave_quads(Words first, Words second, Words& lower, Words& upper) {
#if RINGFOLD_AVX512
  const __m512i even = _mm512_setr_epi64(0, 8, 4, 12, 2, 10, 6, 14);
  const __m512i odd = _mm512_setr_epi64(1, 9, 5, 13, 3, 11, 7, 15);
  lower.raw = _mm512_permutex2var_epi64(first.raw, even, second.raw);
  upper.raw = _mm512_permutex2var_epi64(first.raw, odd, second.raw);
#else
  interleave<std::uint64_t>(first, second, lower, upper);
#endif
}

template <class CellOf>
HWY_INLINE void transpose_words(CellOf cell_of, Words (&words)[kCellWords]) {
  Words pairs[kCellWords];
  Words quads[kCellWords];
  for (std::size_t f = 0; f < kCellWords; f += 2) {
    interleave<std::uint16_t>(load_cells(WordTag(), cell_of, f),
                              load_cells(WordTag(), cell_of, f + 1), pairs[f], pairs[f + 1]);
  }
  for (std::size_t f = 0; f < kCellWords; f += 4) {
    interleave<std::uint32_t>(pairs[f], pairs[f + 2], quads[f], quads[f + 1]);
    interleave<std::uint32_t>(pairs[f + 1], pairs[f + 3], quads[f + 2], quads[f + 3]);
  }
  for (std::size_t w = 0; w < 4; ++w) {
    interleave_quads(quads[w], quads[w + 4], words[2 * w], words[2 * w + 1]);
  }
}

#endif

template <int Distance>
HWY_INLINE void trade_pair(Words& upper, Words& lower, Words low_blocks) {
#if RINGFOLD_AVX512
  // One instruction takes each bit from the first operand or the second, as the third says.
  constexpr int kSelect = 0xE4;
  const Words down = hn::ShiftRight<Distance>(upper);
  const Words up = hn::ShiftLeft<Distance>(lower);
  upper.raw = _mm512_ternarylogic_epi64(upper.raw, up.raw, low_blocks.raw, kSelect);
  lower.raw = _mm512_ternarylogic_epi64(down.raw, lower.raw, low_blocks.raw, kSelect);
#else
  const Words change = hn::And(hn::Xor(hn::ShiftRight<Distance>(upper), lower), low_blocks);
  lower = hn::Xor(lower, change);
  upper = hn::Xor(upper, hn::ShiftLeft<Distance>(change));
#endif
}

/// Two neighbouring pixels, which fill a cache line.
HWY_INLINE void store_pixels(Words first, Words second, std::uint16_t* counts) {
  const WordTag d;
#if RINGFOLD_AVX512
  hn::Store(hn::ConcatLowerLower(d, second, first), d, counts);
  hn::Store(hn::ConcatUpperUpper(d, second, first), d, counts + kCellWords * kWordBits * kLanes);
#else
  hn::Store(first, d, counts);
  hn::Store(second, d, counts + kLanes);
#endif
}

/// One round of a 16×16 bit transposition: rows `Distance` apart trade the blocks off their
/// diagonal. Rows from `Filled` up are known to be 0, and are not read.
template <int Distance, std::size_t Filled>
HWY_INLINE void trade_blocks(Words (&rows)[kTilePlanes]) {
  constexpr auto kDistance = static_cast<std::size_t>(Distance);
  const Words low_blocks =
      hn::Set(WordTag(), static_cast<std::uint16_t>(0xFFFF / ((1 << Distance) + 1)));
  HWY_UNROLL(16)
  for (std::size_t row = 0; row < Filled; ++row) {
    if ((row & kDistance) != 0) continue;
    Words& upper = rows[row];
    Words& lower = rows[row + kDistance];
    if (row + kDistance < Filled) {
      trade_pair<Distance>(upper, lower, low_blocks);
    } else {
      lower = hn::And(hn::ShiftRight<Distance>(upper), low_blocks);
      upper = hn::And(upper, low_blocks);
    }
  }
}

template <std::size_t Planes>
HWY_NOINLINE void transpose_planes(const std::uint8_t* HWY_RESTRICT staged, std::size_t plane_bytes,
                                   std::uint16_t* HWY_RESTRICT counts) {
  const LaneTag d;
  for (std::size_t column = 0; column < plane_bytes; column += 2 * kCellWords * kCellsAtOnce) {
    for (std::size_t lane = 0; lane < kLanes; lane += hn::Lanes(d)) {
      Words words[Planes][kCellWords];
      for (std::size_t plane = 0; plane < Planes; ++plane) {
        const std::uint8_t* cell = staged + lane * kStagedLaneBytes + plane * plane_bytes + column;
        transpose_words([cell](std::size_t frame) { return cell + frame * kStagedLaneBytes; },
                        words[plane]);
      }
      for (std::size_t w = 0; w < kCellWords; ++w) {
        Words rows[kTilePlanes];
        for (std::size_t plane = 0; plane < Planes; ++plane) rows[plane] = words[plane][w];
        trade_blocks<1, Planes>(rows);
        trade_blocks<2, round_up(Planes, 2)>(rows);
        trade_blocks<4, round_up(Planes, 4)>(rows);
        trade_blocks<8, round_up(Planes, 8)>(rows);
        std::uint16_t* first = counts + (8 * column + w * kWordBits) * kLanes + lane;
        for (std::size_t pixel = 0; pixel < kWordBits; pixel += 2)
          store_pixels(rows[pixel], rows[pixel + 1], first + pixel * kLanes);
      }
    }
  }
}

/// May read a few planes more than `planes`, but never past the next multiple of 8.
inline void transpose_strip(const std::uint8_t* staged, std::size_t plane_bytes, std::size_t planes,
                            std::uint16_t* counts) {
  static constexpr decltype(&transpose_planes<2>) kByPlanePairs[] = {
      transpose_planes<2>,  transpose_planes<2>,  transpose_planes<4>,
      transpose_planes<6>,  transpose_planes<8>,  transpose_planes<10>,
      transpose_planes<12>, transpose_planes<16>, transpose_planes<16>};
  kByPlanePairs[(planes + 1) / 2](staged, plane_bytes, counts);
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
