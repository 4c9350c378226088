// Moves 16-bit words between rows that belong to one frame and vectors that hold all frames.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_TRANSPOSE_ROWS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_TRANSPOSE_ROWS_INL_HPP
#undef RINGFOLD_ENGINE_CPU_TRANSPOSE_ROWS_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_TRANSPOSE_ROWS_INL_HPP
#endif

#include <hwy/highway.h>

#include <bit>
#include <limits>

#include "engine/cpu/lane_vectors-inl.hpp"
#include "engine/cpu/transpose_strip-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

/// Word j of `from(i)` becomes word i of `to(j)`, for 16 of each.
template <class From, class To>
HWY_INLINE void transpose_square(From from, To to) {
  const LaneTag d;
  for (std::size_t column = 0; column < kLanes; column += kCellWords * kCellsAtOnce) {
    for (std::size_t row = 0; row < kLanes; row += hn::Lanes(d)) {
      Words words[kCellWords];
      transpose_words(
          [&](std::size_t i) {
            return reinterpret_cast<const std::uint8_t*>(from(row + i) + column);
          },
          words);
      for (std::size_t w = 0; w < kCellWords; ++w) {
#if RINGFOLD_AVX512
        hn::Store(hn::LowerHalf(d, words[w]), d, to(w));
        hn::Store(hn::UpperHalf(d, words[w]), d, to(w + kCellWords));
#else
        hn::Store(words[w], d, to(column + w) + row);
#endif
      }
    }
  }
}

inline void transpose_rows(const std::uint8_t* staged, std::size_t row_words,
                           std::uint16_t* words) {
  for (std::size_t first = 0; first < row_words; first += kLanes) {
    transpose_square(
        [&](std::size_t lane) {
          return reinterpret_cast<const std::uint16_t*>(staged + lane * kStagedLaneBytes) + first;
        },
        [&](std::size_t word) { return words + (first + word) * kLanes; });
  }
}

/// Sums across the lanes of a vector are slow, so each lane gets a row again.
inline void total_lanes(const std::uint16_t* counts, TileTotals& totals) {
  for (std::size_t first = 0; first < kTilePixels; first += kWordPixels) {
    alignas(64) std::uint16_t rows[kLanes][kWordPixels];
    for (std::size_t at = 0; at < kWordPixels; at += kLanes) {
      transpose_square([&](std::size_t pixel) { return counts + (first + at + pixel) * kLanes; },
                       [&](std::size_t lane) { return &rows[lane][at]; });
    }
    // The squares' halves are summed apart, so that 32-bit lanes suffice.
    const hn::CappedTag<std::uint32_t, kLanes> d;
    const hn::Rebind<std::uint16_t, decltype(d)> narrow;
    alignas(64) std::uint32_t halves[2][kWordPixels];
    for (std::size_t at = 0; at < kWordPixels; at += hn::Lanes(d)) {
      auto sum = hn::Zero(d);
      auto wrapped = sum;
      auto high = sum;
      auto largest = hn::Zero(narrow);
      for (const auto& row : rows) {
        const auto own = hn::Load(narrow, row + at);
        const auto count = hn::PromoteTo(d, own);
        const auto square = hn::Mul(count, count);
        sum = hn::Add(sum, count);
        wrapped = hn::Add(wrapped, square);
        high = hn::Add(high, hn::ShiftRight<16>(square));
        largest = hn::Max(largest, own);
      }
      hn::StoreU(sum, d, &totals.sum[first + at]);
      hn::StoreU(largest, narrow, &totals.largest[first + at]);
      hn::Store(hn::Sub(wrapped, hn::ShiftLeft<16>(high)), d, halves[0] + at);
      hn::Store(high, d, halves[1] + at);
    }
    for (std::size_t i = 0; i < kWordPixels; ++i)
      totals.squares[first + i] = (std::uint64_t{halves[1][i]} << 16) + halves[0][i];
  }
}

inline void keep_pixels(TileValues values, const std::uint64_t* plane, std::uint16_t* kept) {
  const LaneTag d;
  const std::size_t pixel_words = values.pixel_words();
  for (std::size_t first = 0; first < kTilePixels; first += kWordPixels) {
    for (std::uint64_t bits = *plane++; bits != 0; bits &= bits - 1, kept += pixel_words) {
      const std::uint16_t* words =
          values.words + (first + static_cast<std::size_t>(std::countr_zero(bits))) * pixel_words;
      for (std::size_t i = 0; i < pixel_words; i += hn::Lanes(d))
        hn::Stream(hn::Load(d, words + i), d, kept + i);
    }
  }
}

inline void gather_rows(TileValues kept, std::span<const std::uint32_t> slots,
                        std::size_t row_words, std::uint16_t* rows) {
  const std::size_t pixel_words = kept.pixel_words();
  for (std::size_t first = 0; first < slots.size(); first += kLanes) {
    const std::uint32_t* own = slots.data() + first;
    for (std::size_t i = kGatherPadding - kLanes; i < kGatherPadding; ++i)
      __builtin_prefetch(kept.words + own[i] * pixel_words);
    for (std::size_t half = 0; half < pixel_words; half += kLanes) {
      transpose_square([&](std::size_t i) { return kept.words + own[i] * pixel_words + half; },
                       [&](std::size_t lane) { return rows + (half + lane) * row_words + first; });
    }
  }
}

inline void widen_row(const std::uint16_t* low, const std::uint16_t* high, std::span<float> raw) {
  const FloatTag d;
  const auto unkept = hn::Set(d, float{kUnkeptWord});
  const auto dropped = hn::Set(d, std::numeric_limits<float>::quiet_NaN());
  for (std::size_t i = 0; i < raw.size(); i += kFloatLanes) {
    if (high != nullptr) {
      hn::Store(join_words<true>(d, low + i, high + i), d, raw.data() + i);
    } else {
      const auto counts = join_words<false>(d, low + i, nullptr);
      hn::Store(hn::IfThenElse(hn::Eq(counts, unkept), dropped, counts), d, raw.data() + i);
    }
  }
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
