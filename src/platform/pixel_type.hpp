// The types that pixels come in, and dispatch on them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace ringfold {

enum class PixelType : std::uint8_t {
  uint8,
  int8,
  uint16,
  int16,
  uint32,
  int32,
  uint64,
  int64,
  float32,
  float64,
};

/// Calls `function` with a zero of the C++ type behind `type`.
template <class Function>
constexpr decltype(auto) visit_pixel_type(PixelType type, Function function) {
  switch (type) {
    case PixelType::uint8: return function(std::uint8_t{});
    case PixelType::int8: return function(std::int8_t{});
    case PixelType::uint16: return function(std::uint16_t{});
    case PixelType::int16: return function(std::int16_t{});
    case PixelType::uint32: return function(std::uint32_t{});
    case PixelType::int32: return function(std::int32_t{});
    case PixelType::uint64: return function(std::uint64_t{});
    case PixelType::int64: return function(std::int64_t{});
    case PixelType::float32: return function(float{});
    case PixelType::float64: break;
  }
  return function(double{});
}

constexpr std::size_t pixel_bytes(PixelType type) {
  return visit_pixel_type(type, [](auto zero) { return sizeof(zero); });
}

/// Counting detectors write integers of at most 32 bits, and the fast paths decode those.
constexpr bool is_counter(PixelType type) { return type <= PixelType::int32; }

constexpr bool has_sign(PixelType type) {
  return visit_pixel_type(type, []<class T>(T) { return std::is_signed_v<T>; });
}

/// Returns the smallest type that has at least `bytes`, or else the largest.
constexpr PixelType integer_type(std::size_t bytes, bool is_signed) {
  if (bytes <= 1) return is_signed ? PixelType::int8 : PixelType::uint8;
  if (bytes <= 2) return is_signed ? PixelType::int16 : PixelType::uint16;
  if (bytes <= 4) return is_signed ? PixelType::int32 : PixelType::uint32;
  return is_signed ? PixelType::int64 : PixelType::uint64;
}

/// Returns NumPy's name for the type.
constexpr std::string_view name_of(PixelType type) {
  constexpr std::array<std::string_view, 10> kNames{"uint8",   "int8",   "uint16", "int16",
                                                    "uint32",  "int32",  "uint64", "int64",
                                                    "float32", "float64"};
  return kNames.at(static_cast<std::size_t>(type));
}

}  // namespace ringfold
