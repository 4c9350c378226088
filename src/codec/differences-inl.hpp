// Adds up the differences of CBF's byte-offset coding.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_CODEC_DIFFERENCES_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_CODEC_DIFFERENCES_INL_HPP
#undef RINGFOLD_CODEC_DIFFERENCES_INL_HPP
#else
#define RINGFOLD_CODEC_DIFFERENCES_INL_HPP
#endif

#include <hwy/highway.h>

#include <limits>

#include "codec/byte_order.hpp"
#include "codec/damaged_data.hpp"
#include "codec/differences.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A difference takes one byte. The lowest value of a width says that one of twice the width
/// follows instead.
template <class Width = std::int8_t>
HWY_INLINE std::int64_t take_difference(ByteView& rest) {
  if (rest.size() < sizeof(Width)) throw DamagedData("its data ends before its last pixel");
  const auto difference = load_little_endian<Width>(rest.data());
  rest = rest.subspan(sizeof(Width));
  if (difference != std::numeric_limits<Width>::min()) [[likely]]
    return difference;
  if constexpr (sizeof(Width) == 1) return take_difference<std::int16_t>(rest);
  if constexpr (sizeof(Width) == 2) return take_difference<std::int32_t>(rest);
  if constexpr (sizeof(Width) == 4) return take_difference<std::int64_t>(rest);
  return difference;
}

#if HWY_TARGET != HWY_SCALAR

/// Stops at the first long difference, or near the end of either span, and returns how many pixels
/// it has made. It may write over some later ones.
HWY_INLINE std::size_t add_short_differences(ByteView coded, std::uint32_t before,
                                             std::span<std::uint32_t> pixels) {
  constexpr std::size_t kStep = 16;
  const hn::FixedTag<std::int8_t, kStep> bytes;
  const hn::FixedTag<std::int16_t, kStep / 2> partial_sums;
  const hn::FixedTag<std::uint32_t, kStep / 4> sums;
  const auto widen = [&](auto half) HWY_ATTR {
    return hn::BitCast(sums, hn::PromoteTo(hn::RebindToSigned<decltype(sums)>(), half));
  };
  const auto* in = reinterpret_cast<const std::int8_t*>(coded.data());
  const std::size_t most = std::min(coded.size(), pixels.size());
  auto last = hn::Set(sums, before);
  std::size_t done = 0;
  for (; done + kStep <= most; done += kStep) {
    for (const std::size_t first : {done, done + kStep / 2}) {
      const hn::Half<decltype(partial_sums)> half;
      auto own = hn::PromoteTo(partial_sums, hn::LoadU(hn::Half<decltype(bytes)>(), in + first));
      own = hn::Add(own, hn::ShiftLeftLanes<1>(partial_sums, own));
      own = hn::Add(own, hn::ShiftLeftLanes<2>(partial_sums, own));
      own = hn::Add(own, hn::ShiftLeftLanes<4>(partial_sums, own));
      const auto upper = widen(hn::UpperHalf(half, own));
      hn::StoreU(hn::Add(last, widen(hn::LowerHalf(half, own))), sums, &pixels[first]);
      hn::StoreU(hn::Add(last, upper), sums, &pixels[first + kStep / 4]);
      last = hn::Add(last, hn::Broadcast<3>(upper));
    }
    const auto is_long = hn::Eq(hn::LoadU(bytes, in + done), hn::Set(bytes, INT8_MIN));
    if (!hn::AllFalse(bytes, is_long))
      return done + static_cast<std::size_t>(hn::FindFirstTrue(bytes, is_long));
  }
  return done;
}

#endif

template <class T>
void add_any_differences(ByteView& coded, T value, std::span<T> pixels) {
  // The compiler keeps a copy in registers, but not what a store might change.
  ByteView rest = coded;
  for (std::size_t i = 0; i < pixels.size();) {
    value += static_cast<T>(take_difference(rest));
    pixels[i++] = value;
#if HWY_TARGET != HWY_SCALAR
    if constexpr (std::is_same_v<T, std::uint32_t>) {
      // Within a bright ring, one long difference follows another.
      if (rest.empty() || static_cast<std::int8_t>(rest.front()) == INT8_MIN) continue;
      const std::size_t count = add_short_differences(rest, value, pixels.subspan(i));
      rest = rest.subspan(count);
      i += count;
      value = pixels[i - 1];
    }
#endif
  }
  coded = rest;
}

inline void add_narrow_differences(ByteView& coded, std::uint32_t before,
                                   std::span<std::uint32_t> pixels) {
  add_any_differences(coded, before, pixels);
}

}  // namespace ringfold::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
