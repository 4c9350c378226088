#include "codec/lz4_pieces.hpp"

#include <algorithm>
#include <cstring>

#include "codec/byte_order.hpp"
#include "codec/lz4.hpp"

namespace ringfold {
namespace {

/// A sequence without a long length reads and writes no more than this, and leaves the block's
/// last literals alone.
constexpr std::size_t kShortSequenceBytes = 48;

void copy_match(std::uint8_t* out, std::size_t offset, std::size_t count) {
  const std::uint8_t* from = out - offset;
  // Each copy doubles the stretch that holds the pattern.
  for (const std::uint8_t* end = out + count; out < end;) {
    const auto some = static_cast<std::size_t>(std::min(out - from, end - out));
    std::memcpy(out, from, some);
    out += some;
  }
}

}  // namespace

void Lz4Pieces::note_progress(ByteView& packed, std::size_t read, ByteSpan& room,
                              std::size_t written) {
  packed = packed.subspan(read);
  unread_bytes_ -= read;
  room = room.subspan(written);
  unwritten_bytes_ -= written;
  written_bytes_ += written;
}

void Lz4Pieces::decode_short_sequences(ByteView& packed, ByteSpan& room) {
  const std::size_t room_bytes = std::min(room.size(), unwritten_bytes_);
  if (packed.size() < kShortSequenceBytes || room_bytes < kShortSequenceBytes) return;
  const std::uint8_t* in = packed.data();
  const std::uint8_t* const last_in = in + packed.size() - kShortSequenceBytes;
  std::uint8_t* out = room.data();
  const std::uint8_t* const last_out = out + room_bytes - kShortSequenceBytes;
  const std::uint8_t* const first_out = out - std::min(written_bytes_, kHistoryBytes);
  while (in <= last_in && out <= last_out) {
    const std::size_t literals = *in >> 4;
    const std::size_t length = *in & 0xF;
    const std::size_t offset = load_little_endian<std::uint16_t>(in + 1 + literals);
    // An offset of 0 wraps round and fails too.
    if (literals == lz4::kLongLength || length == lz4::kLongLength ||
        offset - 1 >= static_cast<std::size_t>(out - first_out) + literals) [[unlikely]]
      break;
    std::memcpy(out, in + 1, 16);
    in += 1 + literals + 2;
    out += literals;
    if (offset >= 8) [[likely]] {
      for (std::size_t at = 0; at < 24; at += 8) std::memcpy(out + at, out - offset + at, 8);
    } else {
      for (std::size_t at = 0; at < length + lz4::kShortestMatch; ++at)
        out[at] = *(out - offset + at);
    }
    out += length + lz4::kShortestMatch;
  }
  note_progress(packed, static_cast<std::size_t>(in - packed.data()), room,
                static_cast<std::size_t>(out - room.data()));
}

bool Lz4Pieces::step(ByteView& packed, ByteSpan& room) {
  using enum Expecting;
  if (expecting_ == literals) {
    if (literals_ > std::min(unread_bytes_, unwritten_bytes_)) return false;
    const std::size_t count = std::min({literals_, packed.size(), room.size()});
    std::copy_n(packed.begin(), count, room.begin());
    note_progress(packed, count, room, count);
    literals_ -= count;
    if (literals_ > 0) return true;
    expecting_ = unread_bytes_ == 0 ? nothing : low_offset;
    return has_ended() ? unwritten_bytes_ == 0 : unwritten_bytes_ >= lz4::kLastMatchStart;
  }
  if (expecting_ == match) {
    if (offset_ - 1 >= written_bytes_ || match_ + lz4::kLastLiterals > unwritten_bytes_)
      return false;
    const std::size_t count = std::min(match_, room.size());
    copy_match(room.data(), offset_, count);
    note_progress(packed, 0, room, count);
    match_ -= count;
    if (match_ == 0) expecting_ = token;
    return true;
  }

  const std::size_t byte = packed.front();
  note_progress(packed, 1, room, 0);
  switch (expecting_) {
    case token:
      literals_ = byte >> 4;
      match_ = (byte & 0xF) + lz4::kShortestMatch;
      expecting_ = literals_ == lz4::kLongLength ? literal_length : literals;
      break;
    case literal_length:
      literals_ += byte;
      if (byte != 255) expecting_ = literals;
      break;
    case low_offset:
      offset_ = byte;
      expecting_ = high_offset;
      break;
    case high_offset:
      offset_ |= byte << 8;
      expecting_ = match_ == lz4::kLongLength + lz4::kShortestMatch ? match_length : match;
      break;
    default:
      match_ += byte;
      if (byte != 255) expecting_ = match;
  }
  return true;
}

bool Lz4Pieces::decode(ByteView& packed, ByteSpan& room) {
  while (!has_ended() && !room.empty()) {
    if (expecting_ == Expecting::token) decode_short_sequences(packed, room);
    if (packed.empty() && expecting_ != Expecting::match) return unread_bytes_ > 0;
    if (!step(packed, room)) return false;
  }
  return true;
}

}  // namespace ringfold
