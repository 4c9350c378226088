#include "input/chunk_streams.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "codec/blosc_blocks.hpp"
#include "codec/lz4.hpp"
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
  return {};
}

}  // namespace ringfold
