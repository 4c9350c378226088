#include "codec/inflate.hpp"

#include <libdeflate.h>

#include <memory>

#include "codec/damaged_data.hpp"

namespace ringfold {

std::size_t inflate(ByteView stream, DeflateWrapper wrapper, ByteSpan room) {
  thread_local const std::unique_ptr<libdeflate_decompressor,
                                     decltype(&libdeflate_free_decompressor)>
      context(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!context) throw std::bad_alloc();
  const auto decompress =
      wrapper == DeflateWrapper::zlib ? libdeflate_zlib_decompress : libdeflate_gzip_decompress;
  std::size_t bytes = 0;
  if (decompress(context.get(), stream.data(), stream.size(), room.data(), room.size(), &bytes) !=
      LIBDEFLATE_SUCCESS)
    throw DamagedData("its deflate stream cannot be decompressed, or fails its checksum");
  return bytes;
}

}  // namespace ringfold
