// Which pixel values are not counts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <variant>

#include "geometry/detector.hpp"
#include "input/value_limits.hpp"
#include "platform/pixel_type.hpp"

namespace ringfold {

/// What the detector and the user say about invalid pixels, for any pixel type.
struct InvalidPixels {
  Markers markers = Markers::unknown;
  std::optional<double> dummy{};
  double delta_dummy = 0;
  std::optional<double> below{};
  std::optional<double> above{};
  Negatives negatives = Negatives::watched;
  /// Whether to drop no more markers than pyFAI's calls do.
  bool as_pyfai = false;
  /// Whether even 2^32 − 1 counts, as it does in pyFAI unless it is the dummy.
  bool counts_markers = false;

  /// Also drops what an input says is invalid.
  [[nodiscard]] InvalidPixels within(const ValueLimits& limits) const;
};

/// Bits that say what a frame holds that was counted, but may be a marker for a bad pixel.
inline constexpr std::uint32_t kSuspectNegative = 1;
inline constexpr std::uint32_t kSuspectMaximum = 2;

/// Both ends belong to it. It is empty if `low` is above `high`.
template <class T>
struct ValueRange {
  T low;
  T high;

  [[nodiscard]] constexpr bool contains(T value) const { return value >= low && value <= high; }
};

/// InvalidPixels, worked out for one type.
template <class T>
struct PixelRule {
  /// Leaves out NaN and the infinities.
  ValueRange<T> allowed;
  ValueRange<T> dummy;
  /// The detector's markers, where those lie among the allowed values.
  ValueRange<T> markers;
  ValueRange<T> plausible;

  [[nodiscard]] constexpr bool valid(T value) const {
    return allowed.contains(value) && !dummy.contains(value) && !markers.contains(value);
  }

  /// The part of `range` that lies on the same side of the markers as 0. Fast paths leave the rest
  /// to `valid`.
  [[nodiscard]] constexpr ValueRange<T> short_of_markers(ValueRange<T> range) const {
    if (markers.low > markers.high) return range;
    if (markers.low > 0) return {range.low, std::min<T>(range.high, markers.low / 2)};
    return {std::max<T>(range.low, 0), range.high};
  }
  [[nodiscard]] constexpr std::uint32_t suspicion(T value) const {
    return (value < plausible.low ? kSuspectNegative : 0) |
           (value > plausible.high ? kSuspectMaximum : 0);
  }
};

/// A pixel whose given variance fails this is dropped.
constexpr bool usable_variance(float variance) {
  return variance >= 0 && variance <= std::numeric_limits<float>::max();
}

/// Exists for each type of PixelType.
template <class T>
PixelRule<T> make_pixel_rule(const InvalidPixels& invalid);

using AnyPixelRule =
    std::variant<PixelRule<std::uint8_t>, PixelRule<std::int8_t>, PixelRule<std::uint16_t>,
                 PixelRule<std::int16_t>, PixelRule<std::uint32_t>, PixelRule<std::int32_t>,
                 PixelRule<std::uint64_t>, PixelRule<std::int64_t>, PixelRule<float>,
                 PixelRule<double>>;

AnyPixelRule make_any_pixel_rule(PixelType type, const InvalidPixels& invalid);

}  // namespace ringfold
