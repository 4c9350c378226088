// Decodes an LZ4 block of any length piece by piece, which liblz4 cannot do.
#pragma once

#include <cstddef>
#include <cstdint>

#include "platform/buffer.hpp"

namespace ringfold {

class Lz4Pieces {
 public:
  /// No match reaches further back.
  static constexpr std::size_t kHistoryBytes = std::size_t{64} << 10;

  Lz4Pieces(std::size_t packed_bytes, std::size_t decoded_bytes)
      : unread_bytes_(packed_bytes), unwritten_bytes_(decoded_bytes) {}

  [[nodiscard]] std::size_t unread_bytes() const { return unread_bytes_; }
  [[nodiscard]] bool has_ended() const { return expecting_ == Expecting::nothing; }

  /// Goes on until `packed` is used up, `room` is full or the block ends, and removes what it has
  /// used from the front of both. Returns false if the block is damaged.
  ///
  /// The block's earlier bytes lie before `room`, up to kHistoryBytes of them. `packed` does
  /// not go past the block.
  [[nodiscard]] bool decode(ByteView& packed, ByteSpan& room);

 private:
  enum class Expecting : std::uint8_t {
    token,
    literal_length,
    literals,
    low_offset,
    high_offset,
    match_length,
    match,
    nothing,
  };

  void decode_short_sequences(ByteView& packed, ByteSpan& room);
  /// Takes one step of a sequence that is long, or is near an end.
  [[nodiscard]] bool step(ByteView& packed, ByteSpan& room);
  void note_progress(ByteView& packed, std::size_t read, ByteSpan& room, std::size_t written);

  std::size_t unread_bytes_;
  std::size_t unwritten_bytes_;
  std::size_t written_bytes_ = 0;
  Expecting expecting_ = Expecting::token;
  /// These are what is left of the current sequence.
  std::size_t literals_ = 0;
  std::size_t match_ = 0;
  std::size_t offset_ = 0;
};

}  // namespace ringfold
