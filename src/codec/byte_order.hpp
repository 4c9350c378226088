// Integers in files. ringfold runs on little-endian machines only.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "platform/buffer.hpp"

namespace ringfold {

static_assert(std::endian::native == std::endian::little);

template <class T>
T load_little_endian(const std::uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
T load_big_endian(const std::uint8_t* bytes) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  if constexpr (sizeof(T) == 4) {
    return __builtin_bswap32(load_little_endian<T>(bytes));
  } else {
    return __builtin_bswap64(load_little_endian<T>(bytes));
  }
}

template <class T>
void store_little_endian(T value, std::uint8_t* bytes) {
  std::memcpy(bytes, &value, sizeof value);
}

template <class T>
void store_big_endian(T value, std::uint8_t* bytes) {
  std::memcpy(bytes, &value, sizeof value);
  std::reverse(bytes, bytes + sizeof value);
}

inline void swap_byte_order(ByteSpan elements, std::size_t element_bytes) {
  for (std::size_t at = 0; at + element_bytes <= elements.size(); at += element_bytes) {
    std::reverse(elements.data() + at, elements.data() + at + element_bytes);
  }
}

}  // namespace ringfold
