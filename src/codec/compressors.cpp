#include "codec/compressors.hpp"

#include <blosc.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

extern "C" {
#include <lzf.h>
}

#include "codec/damaged_data.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"

namespace ringfold {

std::size_t decode_lzf(ByteView stored, ByteSpan room) {
  // The library reads the first byte before it looks at the length.
  const unsigned bytes = stored.empty()
                             ? 0
                             : lzf_decompress(stored.data(), static_cast<unsigned>(stored.size()),
                                              room.data(), static_cast<unsigned>(room.size()));
  if (bytes == 0) throw DamagedData("its LZF stream cannot be decompressed");
  return bytes;
}

std::size_t lzf_decoded_bytes(ByteView stored) {
  // The stream does not tell, but three of its bytes give at most 264.
  constexpr std::size_t kLargestRatio = 88;
  Bytes room(std::min(stored.size() * kLargestRatio, limits::kChunkBytes));
  return decode_lzf(stored, room);
}

std::optional<std::size_t> try_decode_zstd(ByteView stored, ByteSpan room) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  const std::size_t bytes =
      ZSTD_decompressDCtx(context.get(), room.data(), room.size(), stored.data(), stored.size());
  return ZSTD_isError(bytes) != 0 ? std::nullopt : std::optional(bytes);
}

std::size_t decode_zstd(ByteView stored, ByteSpan room) {
  if (const auto bytes = try_decode_zstd(stored, room)) return *bytes;
  throw DamagedData("its Zstandard frame cannot be decompressed");
}

std::size_t zstd_decoded_bytes(ByteView stored) {
  const auto bytes = ZSTD_getFrameContentSize(stored.data(), stored.size());
  if (bytes >= ZSTD_CONTENTSIZE_ERROR) throw DamagedData("its Zstandard frame gives no size");
  return bytes;
}

std::size_t blosc_decoded_bytes(ByteView stored) {
  std::size_t bytes = 0;
  if (blosc_cbuffer_validate(stored.data(), stored.size(), &bytes) != 0)
    throw DamagedData("its Blosc header does not fit the chunk");
  return bytes;
}

std::size_t decode_blosc(ByteView stored, ByteSpan room) {
  // The decoder trusts the length in the header, so that is checked first.
  const int bytes = blosc_decoded_bytes(stored) <= room.size()
                        ? blosc_decompress_ctx(stored.data(), room.data(), room.size(), 1)
                        : -1;
  if (bytes < 0) throw DamagedData("its Blosc blocks cannot be decompressed");
  return static_cast<std::size_t>(bytes);
}

}  // namespace ringfold
