// Chooses among the instruction sets for which the decoders are compiled.
#include <algorithm>
#include <cstring>

#include "codec/bit_planes.hpp"
#include "codec/differences.hpp"
#include "codec/lz4.hpp"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/kernels.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h:
#include <hwy/highway.h>

#include "codec/differences-inl.hpp"
#include "codec/lz4_block-inl.hpp"
#include "codec/unshuffle-inl.hpp"

#if HWY_ONCE
namespace ringfold {

HWY_EXPORT(add_narrow_differences);
HWY_EXPORT(decode_lz4_planes);
HWY_EXPORT(unshuffle_bit_planes);
HWY_EXPORT(unshuffle_byte_planes);

void add_differences(ByteView& coded, std::uint32_t before, std::span<std::uint32_t> pixels) {
  HWY_DYNAMIC_DISPATCH(add_narrow_differences)(coded, before, pixels);
}

void add_differences(ByteView& coded, std::uint64_t before, std::span<std::uint64_t> pixels) {
  HWY_STATIC_DISPATCH(add_any_differences)(coded, before, pixels);
}

void unshuffle_bits(ByteView planes, std::size_t element_bytes, ByteSpan elements) {
  HWY_DYNAMIC_DISPATCH(unshuffle_bit_planes)(planes, element_bytes, elements);
}

void unshuffle_bytes(ByteView planes, std::size_t element_bytes, ByteSpan elements) {
  unshuffle_some_bytes(planes, element_bytes, 0, elements);
  const std::size_t rest = planes.size() % element_bytes;
  std::ranges::copy(planes.last(rest), elements.last(rest).begin());
}

void unshuffle_some_bytes(ByteView planes, std::size_t element_bytes, std::size_t first_element,
                          ByteSpan elements) {
  HWY_DYNAMIC_DISPATCH(unshuffle_byte_planes)(planes, element_bytes, first_element, elements);
}

std::size_t lz4::decode_planes(ByteView block, ByteSpan decoded, std::size_t plane_bytes) {
  return HWY_DYNAMIC_DISPATCH(decode_lz4_planes)(block, decoded, plane_bytes);
}

void lz4::repeat_last_plane(ByteSpan decoded, std::size_t written_bytes, std::size_t plane_bytes) {
  const std::uint8_t* last = decoded.data() + written_bytes - plane_bytes;
  // Each copy doubles the repeats.
  for (std::size_t ready = plane_bytes; written_bytes < decoded.size(); ready *= 2) {
    const std::size_t count = std::min(ready, decoded.size() - written_bytes);
    std::memcpy(decoded.data() + written_bytes, last, count);
    written_bytes += count;
  }
}

}  // namespace ringfold
#endif
