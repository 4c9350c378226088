// Plain pixels of any type to floats or counts.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_CONVERT_PIXELS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_CONVERT_PIXELS_INL_HPP
#undef RINGFOLD_ENGINE_CPU_CONVERT_PIXELS_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_CONVERT_PIXELS_INL_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <type_traits>
#include <variant>

#include "codec/byte_order.hpp"
#include "engine/cpu/lane_vectors-inl.hpp"
#include "engine/cpu/quad_layout.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

/// This takes no branch, so that the compiler can use vectors.
template <class T>
HWY_INLINE unsigned is_within(T value, ValueRange<T> range) {
  return unsigned{value >= range.low} & unsigned{value <= range.high};
}

/// Values of this range are valid and plausible unless they are dummies.
template <class T>
ValueRange<T> ordinary_values(const PixelRule<T>& rule) {
  return rule.short_of_markers({std::max(rule.allowed.low, rule.plausible.low),
                                std::min(rule.allowed.high, rule.plausible.high)});
}

/// Integers of up to four bytes are compared as int32. The upper half of uint32 is then negative,
/// and so within no range.
template <class T>
using Compared = std::conditional_t<std::is_integral_v<T> && sizeof(T) <= 4, std::int32_t, T>;

template <class T>
ValueRange<Compared<T>> compared(ValueRange<T> range) {
  if constexpr (std::is_same_v<T, std::uint32_t>)
    range.high = std::min<T>(range.high, std::numeric_limits<std::int32_t>::max());
  if (range.low > range.high) return {1, 0};
  return {static_cast<Compared<T>>(range.low), static_cast<Compared<T>>(range.high)};
}

template <class T>
using PixelTag = hn::Rebind<Compared<T>, FloatTag>;

template <class T>
HWY_INLINE hn::Vec<PixelTag<T>> load_compared(const T* pixels) {
  const auto stored = hn::LoadU(hn::Rebind<T, FloatTag>(), pixels);
  if constexpr (sizeof(T) == 4) {
    return hn::BitCast(PixelTag<T>(), stored);
  } else {
    return hn::PromoteTo(PixelTag<T>(), stored);
  }
}

template <class T>
HWY_INLINE hn::Mask<PixelTag<T>> within(hn::Vec<PixelTag<T>> values, ValueRange<T> range) {
  const auto low = hn::Set(PixelTag<T>(), range.low);
  const auto high = hn::Set(PixelTag<T>(), range.high);
  if constexpr (std::is_integral_v<T>) {
    return hn::Not(hn::Or(hn::Lt(values, low), hn::Gt(values, high)));
  } else {
    return hn::And(hn::Ge(values, low), hn::Le(values, high));
  }
}

/// Gives 0 for all but ordinary values, and returns a bit for each of those others. Counts have no
/// dummies among them.
template <class T, class Value>
HWY_INLINE std::uint64_t convert_word(const T* HWY_RESTRICT pixels,
                                      ValueRange<Compared<T>> ordinary,
                                      ValueRange<Compared<T>> dummy, Value* HWY_RESTRICT values) {
  std::uint64_t passed = 0;
  if constexpr (sizeof(T) > 4) {
    std::uint8_t passes[kWordPixels];
    HWY_UNROLL(1)
    for (std::size_t i = 0; i < kWordPixels; ++i) {
      const unsigned own = is_within(pixels[i], ordinary) & ~is_within(pixels[i], dummy);
      values[i] = static_cast<Value>(own != 0 ? pixels[i] : T{0});
      passes[i] = static_cast<std::uint8_t>(own);
    }
    // The product has the lowest bit of each byte in its top byte.
    constexpr std::uint64_t kPacking = 0x0102040810204080;
    for (std::size_t i = 0; i < kWordPixels; i += 8)
      passed |= load_little_endian<std::uint64_t>(passes + i) * kPacking >> 56 << i;
  } else {
    const PixelTag<T> d;
    const hn::Rebind<Value, FloatTag> d_values;
    for (std::size_t i = 0; i < kWordPixels; i += kFloatLanes) {
      auto own = load_compared(pixels + i);
      auto passes = within(own, ordinary);
      if constexpr (std::is_same_v<Value, float>) passes = hn::AndNot(within(own, dummy), passes);
      own = hn::IfThenElseZero(passes, own);
      if constexpr (std::is_same_v<T, float>) {
        hn::StoreU(own, d_values, values + i);
      } else if constexpr (std::is_same_v<Value, float>) {
        hn::StoreU(hn::ConvertTo(d_values, own), d_values, values + i);
      } else {
        hn::StoreU(hn::DemoteTo(d_values, own), d_values, values + i);
      }
      std::uint8_t bits[8] = {};
      hn::StoreMaskBits(d, passes, bits);
      passed |= std::uint64_t{load_little_endian<std::uint16_t>(bits)} << i;
    }
  }
  return ~passed;
}

/// Calls `visit` with the place of each word in the stretch, and its pixels up to a whole word.
template <class T, class Visit>
HWY_INLINE void for_each_word(const PixelStretch& stretch, Visit visit) {
  const std::size_t count = stretch.count;
  const auto* all = reinterpret_cast<const T*>(stretch.pixels);
  const std::uint64_t* unmasked = stretch.unmasked + stretch.first / kWordPixels;
  T last_word[kWordPixels];
  for (std::size_t at = 0; at < count; at += kWordPixels) {
    // A frame that is whole comes from memory, and the lanes take turns too quickly for the
    // processor to follow any.
    for (std::size_t byte = 0; byte < kWordPixels * sizeof(T); byte += 64)
      __builtin_prefetch(stretch.pixels + (at + kPlainStripPixels) * sizeof(T) + byte, 0, 2);
    const bool is_short = count - at < kWordPixels;
    if (is_short) std::fill(std::copy(all + at, all + count, last_word), std::end(last_word), T{0});
    visit(at, is_short ? last_word : all + at, *unmasked++);
  }
}

inline bool convert_counts(const PixelStretch& stretch, ValueRange<std::uint32_t> ordinary,
                           std::uint16_t* counts, std::uint64_t* exceptions) {
  std::uint64_t any = 0;
  std::visit(
      [&]<class T>(const PixelRule<T>& /*rule*/) HWY_ATTR {
        if constexpr (std::is_integral_v<T> && sizeof(T) <= 4) {
          const auto own = compared(ordinary);
          for_each_word<T>(stretch,
                           [&](std::size_t at, const T* pixels, std::uint64_t unmasked) HWY_ATTR {
                             exceptions[at / kWordPixels] =
                                 unmasked & convert_word<T>(pixels, own, {1, 0}, counts + at);
                             any |= exceptions[at / kWordPixels];
                           });
        }
      },
      stretch.rule);
  return any != 0;
}

template <class T>
std::uint32_t convert_pixels_of(const PixelStretch& stretch, const PixelRule<T> rule, float* values,
                                std::vector<std::uint32_t>& invalid_pixels) {
  const auto ordinary = compared(ordinary_values(rule));
  const auto dummy = compared(rule.dummy);
  std::uint32_t suspects = 0;
  for_each_word<T>(stretch, [&](std::size_t at, const T* pixels, std::uint64_t unmasked) HWY_ATTR {
    std::uint64_t others = unmasked & convert_word(pixels, ordinary, dummy, values + at);
    for (; others != 0; others &= others - 1) {
      const auto i = static_cast<std::size_t>(std::countr_zero(others));
      if (rule.valid(pixels[i])) {
        values[at + i] = static_cast<float>(pixels[i]);
        suspects |= rule.suspicion(pixels[i]);
      } else {
        invalid_pixels.push_back(static_cast<std::uint32_t>(stretch.first + at + i));
      }
    }
  });
  std::fill_n(values + round_up(stretch.count, kWordPixels), kQuadPixels, 0.0F);
  return suspects;
}

inline std::uint32_t convert_pixels(const PixelStretch& stretch, float* values,
                                    std::vector<std::uint32_t>& invalid_pixels) {
  return std::visit(
      [&](const auto& rule)
          HWY_ATTR { return convert_pixels_of(stretch, rule, values, invalid_pixels); },
      stretch.rule);
}

/// Whether a word's integers all lie in `ordinary` and on one side of the dummies.
template <class T>
HWY_INLINE bool are_all_ordinary(const T* pixels, ValueRange<std::int32_t> ordinary,
                                 ValueRange<std::int32_t> dummy) {
  const PixelTag<T> d;
  auto lowest = load_compared(pixels);
  auto highest = lowest;
  for (std::size_t i = kFloatLanes; i < kWordPixels; i += kFloatLanes) {
    lowest = hn::Min(lowest, load_compared(pixels + i));
    highest = hn::Max(highest, load_compared(pixels + i));
  }
  const auto outside =
      hn::Or(hn::Lt(lowest, hn::Set(d, ordinary.low)), hn::Gt(highest, hn::Set(d, ordinary.high)));
  return hn::AllFalse(d, outside) &&
         (dummy.low > dummy.high || hn::AllTrue(d, hn::Or(hn::Lt(highest, hn::Set(d, dummy.low)),
                                                          hn::Gt(lowest, hn::Set(d, dummy.high)))));
}

template <class T>
void add_valid_of(ByteView bytes, const PixelRule<T> rule, double* HWY_RESTRICT sums) {
  const auto* HWY_RESTRICT pixels = reinterpret_cast<const T*>(bytes.data());
  const std::size_t count = bytes.size() / sizeof(T);
  // Integers up to this size are the same after their way through float32.
  constexpr Compared<T> kExact = 1 << 24;
  const auto all = compared(ordinary_values(rule));
  const ValueRange<Compared<T>> ordinary{
      std::max(all.low, static_cast<Compared<T>>(std::is_signed_v<T> ? -kExact : 0)),
      std::min(all.high, kExact)};
  const auto dummy = compared(rule.dummy);
  for (std::size_t first = 0; first < count; first += kWordPixels) {
    const std::size_t end = std::min(first + kWordPixels, count);
    if constexpr (std::is_same_v<Compared<T>, std::int32_t>) {
      if (end - first == kWordPixels && are_all_ordinary(pixels + first, ordinary, dummy)) {
        HWY_UNROLL(1)
        for (std::size_t i = 0; i < kWordPixels; ++i)
          sums[first + i] += static_cast<std::int32_t>(pixels[first + i]);
        continue;
      }
    }
    for (std::size_t i = first; i < end; ++i) {
      const T value = pixels[i];
      const unsigned valid = is_within(value, rule.allowed) & ~is_within(value, rule.dummy) &
                             ~is_within(value, rule.markers);
      sums[i] += static_cast<float>(valid != 0 ? value : T{0}) +
                 (valid != 0 ? 0 : std::numeric_limits<float>::quiet_NaN());
    }
  }
}

inline void add_valid(ByteView pixels, const AnyPixelRule& rule, double* sums) {
  std::visit([&](const auto& own) HWY_ATTR { add_valid_of(pixels, own, sums); }, rule);
}

inline void round_sums(std::span<double> sums, float* values) {
  for (std::size_t i = 0; i < sums.size(); ++i) {
    values[i] = static_cast<float>(sums[i]);
    sums[i] = 0;
  }
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
