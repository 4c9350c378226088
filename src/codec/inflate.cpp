#include "codec/inflate.hpp"

#include <libdeflate.h>

#include <memory>

#include "codec/damaged_data.hpp"

namespace ringfold {

std::optional<StreamSizes> inflate_first(ByteView streams, DeflateWrapper wrapper, ByteSpan room) {
  thread_local const std::unique_ptr<libdeflate_decompressor,
                                     decltype(&libdeflate_free_decompressor)>
      context(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!context) throw std::bad_alloc();
  const auto decompress = wrapper == DeflateWrapper::zlib ? libdeflate_zlib_decompress_ex
                                                          : libdeflate_gzip_decompress_ex;
  StreamSizes sizes;
  const libdeflate_result result =
      decompress(context.get(), streams.data(), streams.size(), room.data(), room.size(),
                 &sizes.packed, &sizes.unpacked);
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return std::nullopt;
  if (result != LIBDEFLATE_SUCCESS)
    throw DamagedData("its deflate stream is cut short, or fails its checksum");
  return sizes;
}

std::size_t inflate(ByteView stream, DeflateWrapper wrapper, ByteSpan room) {
  if (const auto sizes = inflate_first(stream, wrapper, room)) return sizes->unpacked;
  throw DamagedData("its deflate stream holds more than it should");
}

}  // namespace ringfold
