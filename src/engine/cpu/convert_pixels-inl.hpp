// Plain pixels of any type to floats, in loops that the compiler vectorizes for each target.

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

#include "engine/cpu/kernels.hpp"
#include "engine/cpu/quad_layout.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

/// Gives 0 for all but ordinary values, and returns a bit for each of those others.
template <class T>
HWY_INLINE std::uint64_t convert_word(const T* HWY_RESTRICT pixels, ValueRange<T> ordinary,
                                      ValueRange<T> dummy, float* HWY_RESTRICT values) {
  // Only AVX-512 converts unsigned integers in one instruction.
  using Signed = std::conditional_t<std::is_same_v<T, std::uint32_t>, std::int32_t, T>;
  const auto is_ordinary = [&](T value) HWY_ATTR {
    return unsigned{value >= ordinary.low} & unsigned{value <= ordinary.high} &
           (unsigned{value < dummy.low} | unsigned{value > dummy.high});
  };
  unsigned all = 1;
  HWY_UNROLL(1)
  for (std::size_t i = 0; i < kWordPixels; ++i) {
    const unsigned passes = is_ordinary(pixels[i]);
    values[i] = static_cast<float>(static_cast<Signed>(passes != 0 ? pixels[i] : T{0}));
    all &= passes;
  }
  if (all != 0) return 0;
  std::uint64_t others = 0;
  for (std::size_t i = 0; i < kWordPixels; ++i)
    others |= std::uint64_t{is_ordinary(pixels[i]) ^ 1U} << i;
  return others;
}

template <class T>
std::uint32_t convert_pixels_of(const PixelStretch& stretch, float* values,
                                std::vector<std::uint32_t>& invalid_pixels) {
  const PixelRule<T> rule = *static_cast<const PixelRule<T>*>(stretch.rule);
  ValueRange<T> ordinary{std::max(rule.allowed.low, rule.plausible.low),
                         std::min(rule.allowed.high, rule.plausible.high)};
  if constexpr (std::is_same_v<T, std::uint32_t>)
    ordinary.high = std::min<T>(ordinary.high, std::numeric_limits<std::int32_t>::max());
  ordinary = rule.short_of_markers(ordinary);

  std::uint32_t suspects = 0;
  T last_word[kWordPixels] = {};
  for (std::size_t first = stretch.first; first < stretch.end;
       first += kWordPixels, values += kWordPixels) {
    const std::uint64_t unmasked = stretch.unmasked[first / kWordPixels];
    if (unmasked == 0) {
      std::fill_n(values, kWordPixels, 0.0F);
      continue;
    }
    const T* pixels = reinterpret_cast<const T*>(stretch.frame) + first;
    if (stretch.end - first < kWordPixels) {
      std::copy_n(pixels, stretch.end - first, last_word);
      pixels = last_word;
    }
    std::uint64_t others = unmasked & convert_word(pixels, ordinary, rule.dummy, values);
    for (; others != 0; others &= others - 1) {
      const auto i = static_cast<std::size_t>(std::countr_zero(others));
      if (rule.valid(pixels[i])) {
        values[i] = static_cast<float>(pixels[i]);
        suspects |= rule.suspicion(pixels[i]);
      } else {
        invalid_pixels.push_back(static_cast<std::uint32_t>(first + i));
      }
    }
  }
  std::fill_n(values, kQuadPixels, 0.0F);
  return suspects;
}

inline std::uint32_t convert_pixels(const PixelStretch& stretch, float* values,
                                    std::vector<std::uint32_t>& invalid_pixels) {
  return visit_pixel_type(stretch.type, [&]<class T>(T) HWY_ATTR {
    return convert_pixels_of<T>(stretch, values, invalid_pixels);
  });
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
