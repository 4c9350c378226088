// What a detector's own mask and saturation value mean, in a file or in a stream.
#pragma once

#include <bit>
#include <optional>
#include <type_traits>
#include <vector>

#include "input/image.hpp"

namespace ringfold {

/// NeXus keeps bits 16 to 31 for tags, which need not mean that a pixel is bad.
inline std::vector<std::uint8_t> bad_pixels(const Image& mask) {
  return mask.select([]<class T>(T flags) {
    if constexpr (std::is_integral_v<T> && sizeof(T) >= 4) {
      return (static_cast<std::make_unsigned_t<T>>(flags) & ~std::uint64_t{0xFFFF0000}) != 0;
    } else {
      return flags != 0;
    }
  });
}

inline ValueLimits limits_of_saturation(std::optional<double> saturation) {
  // Writers leave 0 or -1 where they do not know the value.
  const double highest = saturation.value_or(0);
  if (!(highest > 0)) return {};
  // A counter that is full cannot go above its last value, so that is the one that saturates.
  const bool is_full_counter = highest >= 255 && highest < 0x1p63 &&
                               std::has_single_bit(static_cast<std::uint64_t>(highest) + 1);
  return {.highest = is_full_counter ? highest - 1 : highest};
}

}  // namespace ringfold
