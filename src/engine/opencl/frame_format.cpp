#include "engine/opencl/frame_format.hpp"

#include <bit>
#include <type_traits>

#include "platform/arithmetic.hpp"

namespace ringfold::opencl {
namespace {

static_assert(sizeof(FrameFormat) == 88);

template <class T>
std::uint64_t key_of(T value) {
  using Key = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    // Both zeros get the same key.
    const Key bits = std::bit_cast<Key>(value);
    return bits > kSign ? ~bits : bits | kSign;
  } else {
    return static_cast<Key>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

template <class T>
ValueRange<std::uint64_t> keys_of(ValueRange<T> range) {
  return {key_of(range.low), key_of(range.high)};
}

}  // namespace

FrameFormat make_frame_format(PixelType type, const InvalidPixels& invalid, std::size_t frames,
                              std::size_t frame_values) {
  constexpr std::size_t kFrameAlignment = 256;
  return visit_pixel_type(type, [&]<class T>(T) {
    const PixelRule<T> rule = make_pixel_rule<T>(invalid);
    return FrameFormat{{keys_of(rule.allowed), keys_of(rule.dummy), keys_of(rule.markers),
                        keys_of(rule.plausible)},
                       round_up(frame_values * sizeof(T), kFrameAlignment),
                       static_cast<std::uint32_t>(frames),
                       sizeof(T),
                       std::is_signed_v<T>,
                       std::is_floating_point_v<T>};
  });
}

}  // namespace ringfold::opencl
