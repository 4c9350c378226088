#include "codec/packed_file.hpp"

#include <bzlib.h>

#include <algorithm>
#include <new>
#include <optional>

#include "codec/damaged_data.hpp"
#include "codec/inflate.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

// These two return nothing if the room is too small.

std::optional<StreamSizes> unpack_gzip(ByteView packed, ByteSpan room) {
  return inflate_first(packed, DeflateWrapper::gzip, room);
}

std::optional<StreamSizes> unpack_bzip2(ByteView packed, ByteSpan room) {
  bz_stream stream{};
  if (BZ2_bzDecompressInit(&stream, 0, 0) != BZ_OK) throw std::bad_alloc();
  // The library only reads the input.
  stream.next_in = const_cast<char*>(reinterpret_cast<const char*>(packed.data()));
  stream.avail_in = static_cast<unsigned>(packed.size());
  stream.next_out = reinterpret_cast<char*>(room.data());
  stream.avail_out = static_cast<unsigned>(room.size());
  const int result = BZ2_bzDecompress(&stream);
  BZ2_bzDecompressEnd(&stream);
  if (result == BZ_OK && stream.avail_out == 0) return std::nullopt;
  if (result != BZ_STREAM_END)
    throw DamagedData("its bzip2 stream is cut short, or fails its checksum");
  return StreamSizes{packed.size() - stream.avail_in, room.size() - stream.avail_out};
}

}  // namespace

bool is_packed(std::string_view start) {
  return start.starts_with("\x1f\x8b") || start.starts_with("BZh");
}

void unpack(ByteView packed, std::size_t most_bytes, Bytes& unpacked) {
  // A stream is begun again if its room proves too small, but the files of a series are alike.
  thread_local std::size_t last_bytes = 0;
  const auto unpack_stream = packed.front() == 'B' ? unpack_bzip2 : unpack_gzip;
  unpacked.clear();
  unpacked.resize(std::min(2 * last_bytes + 8 * packed.size(), most_bytes));
  std::size_t done = 0;
  // A file from a tape ends with zeros.
  while (std::ranges::any_of(packed, [](std::uint8_t byte) { return byte != 0; })) {
    if (const auto sizes = unpack_stream(packed, std::span(unpacked).subspan(done))) {
      packed = packed.subspan(sizes->packed);
      done += sizes->unpacked;
    } else if (unpacked.size() < most_bytes) {
      const std::size_t room = std::min(8 * unpacked.size(), most_bytes);
      unpacked.resize(done);
      unpacked.resize(room);
    } else {
      fail<DamagedData>("holds more than the limit of {} bytes; unpack it first", most_bytes);
    }
  }
  unpacked.resize(last_bytes = done);
}

}  // namespace ringfold
