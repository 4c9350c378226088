#include "engine/pixel_rule.hpp"

#include <algorithm>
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

/// Whether a value at the top of an integer type marks a bad pixel on any detector.
template <class T>
bool is_top_marker(T value, bool as_pyfai) {
  if (!std::is_integral_v<T> || (as_pyfai && !std::is_same_v<T, std::uint32_t>)) return false;
  return value >= std::numeric_limits<T>::max() - (std::is_signed_v<T> ? 0 : 1);
}

template <class T>
ValueRange<T> range_between(double low, double high) {
  return range_where<T>([&](T value) { return static_cast<double>(value) >= low; },
                        [&](T value) { return static_cast<double>(value) <= high; });
}

template <class T>
ValueRange<T> inner_markers(const InvalidPixels& invalid) {
  // Frames that were converted from uint32 keep its two markers. Larger values are real.
  if (!invalid.as_pyfai) return range_between<T>(0x1p32 - 2, 0x1p32);
  // As in pyFAI, the user's dummy takes the place of a Jungfrau's.
  const bool has_window =
      invalid.markers == Markers::dectris || (invalid.markers == Markers::window && !invalid.dummy);
  return has_window ? range_between<T>(-3.5, -0.5) : ValueRange<T>{1, 0};
}

template <class T>
ValueRange<T> plausible_values(const InvalidPixels& invalid) {
  using Limits = std::numeric_limits<T>;
  bool watches_low = invalid.negatives == Negatives::watched;
  bool watches_high = false;
  if (invalid.as_pyfai) {
    // A user who has set a limit has looked at that end of the values.
    const bool is_generic = std::is_integral_v<T> && invalid.markers == Markers::unknown;
    watches_low &= invalid.markers == Markers::dectris || (is_generic && !invalid.below);
    watches_high = is_generic && !invalid.above;
  }
  return {watches_low ? T{0} : Limits::lowest(),
          watches_high ? static_cast<T>(Limits::max() - 2) : Limits::max()};
}

}  // namespace

InvalidPixels InvalidPixels::within(const ValueLimits& limits) const {
  InvalidPixels own = *this;
  if (std::isfinite(limits.lowest))
    own.below = std::max(below.value_or(limits.lowest), limits.lowest);
  if (std::isfinite(limits.highest))
    own.above = std::min(above.value_or(limits.highest), limits.highest);
  if (negatives == Negatives::watched) own.negatives = limits.negatives;
  return own;
}

template <class T>
PixelRule<T> make_pixel_rule(const InvalidPixels& invalid) {
  PixelRule<T> rule{};
  rule.allowed = range_where<T>(
      [&](T value) {
        const auto wide = static_cast<double>(value);
        const bool is_lowest = std::is_integral_v<T> && value == std::numeric_limits<T>::lowest();
        if (wide < 0 &&
            (invalid.negatives == Negatives::markers || (is_lowest && !invalid.as_pyfai)))
          return false;
        return !(invalid.below && wide < *invalid.below);
      },
      [&](T value) {
        if (!invalid.counts_markers && is_top_marker(value, invalid.as_pyfai)) return false;
        if (invalid.markers != Markers::unknown && is_dectris_marker(value)) return false;
        return !(invalid.above && static_cast<double>(value) > *invalid.above);
      });

  const auto dummy = static_cast<float>(invalid.dummy.value_or(0));
  const auto delta = static_cast<float>(invalid.delta_dummy);
  rule.dummy = range_where<T>(
      [&](T value) { return invalid.dummy && static_cast<float>(value) - dummy >= -delta; },
      [&](T value) { return static_cast<float>(value) - dummy <= delta; });
  rule.markers = inner_markers<T>(invalid);
  rule.plausible = plausible_values<T>(invalid);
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

AnyPixelRule make_any_pixel_rule(PixelType type, const InvalidPixels& invalid) {
  return visit_pixel_type(type,
                          [&]<class T>(T) -> AnyPixelRule { return make_pixel_rule<T>(invalid); });
}

}  // namespace ringfold
