#include <algorithm>
#include <cstring>

#include "codec/lz4.hpp"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/lz4_planes.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h:
#include <hwy/highway.h>

#include "codec/lz4_block-inl.hpp"

#if HWY_ONCE
namespace ringfold {

HWY_EXPORT(decode_lz4_planes);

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
