// Which pixel values are not counts.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "geometry/detector.hpp"

namespace ringfold {

/// What the detector and the user say about invalid pixels, for any pixel type.
struct InvalidPixels {
  Markers markers = Markers::unknown;
  std::optional<double> dummy;
  double delta_dummy = 0;
  std::optional<double> below;
  std::optional<double> above;
};

/// Bits that say what a frame holds that is counted, but looks like a marker for a bad pixel.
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
  ValueRange<T> plausible;

  [[nodiscard]] constexpr bool valid(T value) const {
    return allowed.contains(value) && !dummy.contains(value);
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

}  // namespace ringfold
