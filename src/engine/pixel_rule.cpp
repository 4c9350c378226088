#include "engine/pixel_rule.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>

namespace ringfold {
namespace {

/// Any value strictly between two others, if there is one, and near enough the middle for a
/// bisection to end within 64 steps.
template <class T>
T between(T low, T high) {
  if constexpr (std::is_integral_v<T>) {
    return std::midpoint(low, high);
  } else {
    if (low < 0 && high > 0) return 0;
    // Floats of one sign are ordered like their bits.
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const T middle = std::bit_cast<T>(
        std::midpoint(std::bit_cast<Bits>(std::abs(low)), std::bit_cast<Bits>(std::abs(high))));
    return high > 0 ? middle : -middle;
  }
}

/// From a value that passes `test` towards `limit`, the last that still does.
template <class T, class Test>
T last_passing(T passing, T limit, Test test) {
  if (test(limit)) return limit;
  for (;;) {
    const T middle = passing < limit ? between(passing, limit) : between(limit, passing);
    if (middle == passing || middle == limit) return passing;
    (test(middle) ? passing : limit) = middle;
  }
}

/// The values, finite in float32, that pass both tests. Each test changes its answer once.
/// Searching with the tests themselves keeps their rounding, whatever the type.
template <class T, class HighEnough, class LowEnough>
ValueRange<T> range_where(HighEnough high_enough, LowEnough low_enough) {
  using Limits = std::numeric_limits<std::conditional_t<std::is_integral_v<T>, T, float>>;
  const T lowest = Limits::lowest();
  const T highest = Limits::max();
  if (!high_enough(highest) || !low_enough(lowest)) return {highest, lowest};
  return {last_passing(highest, lowest, high_enough), last_passing(lowest, highest, low_enough)};
}

/// Whether a value is a Dectris marker at the top of its type: pyFAI's window of -2 ± 1.5, cast to
/// the type and compared in float32. Wide types may hold frames converted from uint32.
template <class T>
bool is_dectris_marker(T value) {
  if constexpr (std::is_unsigned_v<T> && sizeof(T) <= 2) {
    return value >= std::numeric_limits<T>::max() - 2;
  } else {
    return static_cast<float>(value) >= 0x1p32F;
  }
}

}  // namespace

template <class T>
PixelRule<T> make_pixel_rule(const InvalidPixels& invalid) {
  constexpr T kLargest = std::numeric_limits<T>::max();
  const bool dectris = invalid.markers == Markers::dectris;
  PixelRule<T> rule{};
  rule.allowed = range_where<T>(
      [&](T value) {
        const auto wide = static_cast<double>(value);
        return !(dectris && wide < 0) && !(invalid.below && wide < *invalid.below);
      },
      [&](T value) {
        if (std::is_same_v<T, std::uint32_t> && value >= kLargest - 1) return false;
        if (invalid.markers != Markers::unknown && is_dectris_marker(value)) return false;
        return !(invalid.above && static_cast<double>(value) > *invalid.above);
      });

  // As in pyFAI, the user's dummy takes the place of the detector's.
  const bool has_dummy = invalid.dummy || invalid.markers == Markers::window;
  const auto dummy = static_cast<float>(invalid.dummy.value_or(-2));
  const auto delta = static_cast<float>(invalid.dummy ? invalid.delta_dummy : 1.5);
  rule.dummy = range_where<T>(
      [&](T value) { return has_dummy && static_cast<float>(value) - dummy >= -delta; },
      [&](T value) { return static_cast<float>(value) - dummy <= delta; });

  // A user who has set a limit has looked at that end of the values.
  const bool watch = std::is_integral_v<T> && invalid.markers == Markers::unknown;
  rule.plausible = {watch && !invalid.below ? T{0} : std::numeric_limits<T>::lowest(),
                    watch && !invalid.above ? static_cast<T>(kLargest - 2) : kLargest};
  return rule;
}

template PixelRule<std::uint8_t> make_pixel_rule(const InvalidPixels&);
template PixelRule<std::int8_t> make_pixel_rule(const InvalidPixels&);
template PixelRule<std::uint16_t> make_pixel_rule(const InvalidPixels&);
template PixelRule<std::int16_t> make_pixel_rule(const InvalidPixels&);
template PixelRule<std::uint32_t> make_pixel_rule(const InvalidPixels&);
template PixelRule<std::int32_t> make_pixel_rule(const InvalidPixels&);
template PixelRule<std::uint64_t> make_pixel_rule(const InvalidPixels&);
template PixelRule<std::int64_t> make_pixel_rule(const InvalidPixels&);
template PixelRule<float> make_pixel_rule(const InvalidPixels&);
template PixelRule<double> make_pixel_rule(const InvalidPixels&);

}  // namespace ringfold
