#include "input/chunk_streams.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "codec/blosc_blocks.hpp"
#include "codec/damaged_data.hpp"
#include "codec/lz4.hpp"
#include "codec/lz4_pieces.hpp"
#include "input/chunk_window.hpp"

namespace ringfold {
namespace {

class RawStream final : public PixelStream {
 public:
  RawStream(const StoredBytes& stored, StageClock& clock) { window_.open(stored, clock); }

 private:
  ByteView next_piece() override { return window_.take_some(); }

  ChunkWindow window_;
};

class BitshuffleStream final : public PixelStream {
 public:
  BitshuffleStream(const StoredBytes& stored, BlockCodec codec, std::size_t element_bytes,
                   std::size_t frame_bytes, StageClock& clock)
      : codec_(codec) {
    window_.open(stored, clock);
    check_header_fits(stored.size);
    layout_ = parse_chunk_header(window_.take(kChunkHeaderBytes).data(), element_bytes,
                                 frame_bytes / element_bytes);
  }

 private:
  ByteView next_piece() override {
    const std::size_t block = next_block_++;
    if (block == layout_.blocks()) {
      check_leftover_fits(layout_, window_.remaining_bytes());
      const ByteView leftover = window_.take(layout_.leftover_bytes());
      pixels_.assign(leftover.begin(), leftover.end());
      return pixels_;
    }
    pixels_.resize(layout_.elements_in(block) * layout_.element_bytes);
    decode_bitshuffle_block(window_.take_block(block), lz4::kSlackBytes, block, codec_,
                            layout_.element_bytes, pixels_);
    return pixels_;
  }

  BlockCodec codec_;
  ChunkWindow window_;
  BlockLayout layout_{};
  std::size_t next_block_ = 0;
  Bytes pixels_;
};

/// This reads HDF5's filter 32004, in which a frame is mostly one block.
class Lz4Stream final : public PixelStream {
 public:
  Lz4Stream(const StoredBytes& stored, std::size_t frame_bytes, StageClock& clock)
      : unbegun_bytes_(frame_bytes), undecoded_bytes_(frame_bytes) {
    window_.open(stored, clock);
    check_header_fits(stored.size);
    block_bytes_ = lz4_block_bytes(window_.take(kChunkHeaderBytes).data(), frame_bytes);
  }

 private:
  /// With longer pieces the history is moved less often, but the lanes fall out of the cache.
  static constexpr std::size_t kPieceBytes = 2 * Lz4Pieces::kHistoryBytes;

  ByteView next_piece() override {
    if (next_block_ > 0)
      std::memcpy(pixels_.data(), pixels_.data() + kPieceBytes, Lz4Pieces::kHistoryBytes);
    const ByteSpan piece(pixels_.data() + Lz4Pieces::kHistoryBytes,
                         std::min(kPieceBytes, undecoded_bytes_));
    undecoded_bytes_ -= piece.size();
    for (ByteSpan room = piece; !room.empty();) {
      if (plain_bytes_ == 0 && (!block_ || block_->has_ended())) begin_block();
      if (plain_bytes_ > 0) {
        copy_plain(room);
      } else {
        decode_packed(room);
      }
    }
    if (undecoded_bytes_ == 0 && block_ && !block_->has_ended())
      throw DamagedData(undecodable_block(next_block_ - 1));
    return piece;
  }

  void begin_block() {
    const std::size_t length = window_.take_block_length(next_block_++);
    const std::size_t bytes = std::min(block_bytes_, unbegun_bytes_);
    unbegun_bytes_ -= bytes;
    // Unlike bitshuffle, this filter stores a block as it is when compression does not pay.
    plain_bytes_ = length == bytes ? bytes : 0;
    block_ = length == bytes ? std::nullopt : std::optional(Lz4Pieces(length, bytes));
  }

  void copy_plain(ByteSpan& room) {
    const ByteView some =
        window_.take(std::min({plain_bytes_, room.size(), ChunkWindow::kCachedBytes}));
    std::ranges::copy(some, room.begin());
    room = room.subspan(some.size());
    plain_bytes_ -= some.size();
  }

  void decode_packed(ByteSpan& room) {
    if (!block_) return;
    const ByteView some = window_.peek_some(block_->unread_bytes());
    ByteView rest = some;
    if (!block_->decode(rest, room)) throw DamagedData(undecodable_block(next_block_ - 1));
    window_.take(some.size() - rest.size());
  }

  ChunkWindow window_;
  std::size_t block_bytes_ = 0;
  std::size_t next_block_ = 0;
  std::size_t unbegun_bytes_;
  std::size_t undecoded_bytes_;
  /// The current block is one of these two.
  std::optional<Lz4Pieces> block_;
  std::size_t plain_bytes_ = 0;
  Bytes pixels_ = Bytes(Lz4Pieces::kHistoryBytes + kPieceBytes);
};

class BloscStream final : public PixelStream {
 public:
  explicit BloscStream(BloscBlocks blocks) : blocks_(std::move(blocks)) {}

 private:
  ByteView next_piece() override {
    blocks_.decode_next(pixels_);
    return pixels_;
  }

  BloscBlocks blocks_;
  Bytes pixels_;
};

OpenPixels stream_of_blosc(const StoredBytes& stored, const Filter& filter,
                           std::size_t element_bytes) {
  return [=](std::size_t frame_bytes, StageClock& /*clock*/) -> std::unique_ptr<PixelStream> {
    std::optional<BloscBlocks> blocks = BloscBlocks::open(
        [stored](std::size_t start, ByteSpan bytes) { stored.read(start, bytes); }, stored.size,
        frame_bytes);
    if (blocks && blocks->block_bytes() % element_bytes == 0)
      return std::make_unique<BloscStream>(std::move(*blocks));
    return stream_from_memory(frame_bytes, [&](ByteSpan pixels) {
      Bytes chunk(stored.size);
      stored.read(0, chunk);
      undo_filter(filter, chunk, pixels);
    });
  };
}

}  // namespace

OpenPixels stream_of_raw(std::shared_ptr<const File> file, std::uint64_t offset) {
  return [file = std::move(file), offset](std::size_t frame_bytes, StageClock& clock) {
    return std::make_unique<RawStream>(StoredBytes{file, offset, frame_bytes}, clock);
  };
}

OpenPixels stream_of_bitshuffle(StoredBytes stored, BlockCodec codec, std::size_t element_bytes) {
  return [=, stored = std::move(stored)](std::size_t frame_bytes, StageClock& clock) {
    return std::make_unique<BitshuffleStream>(stored, codec, element_bytes, frame_bytes, clock);
  };
}

OpenPixels stream_of_chunk(const StoredBytes& stored, const Filters& filters,
                           std::size_t element_bytes, std::size_t frame_bytes) {
  if (filters.empty() && stored.size == frame_bytes)
    return stream_of_raw(stored.file, stored.offset);
  if (const BlockCodec codec = codec_of_bitshuffle(filters, element_bytes);
      codec != BlockCodec::none)
    return stream_of_bitshuffle(stored, codec, element_bytes);
  if (filters.size() == 1 && filters[0].id == Filter::kBlosc)
    return stream_of_blosc(stored, filters[0], element_bytes);
  if (filters.size() != 1 || filters[0].id != Filter::kLz4) return {};
  return [stored](std::size_t bytes, StageClock& clock) {
    return std::make_unique<Lz4Stream>(stored, bytes, clock);
  };
}

}  // namespace ringfold
