#include "input/frame.hpp"

#include <utility>

#include "base/fail.hpp"
#include "codec/bitshuffle.hpp"
#include "codec/damaged_data.hpp"

namespace ringfold {

void StoredBytes::read(std::size_t start, ByteSpan bytes) const {
  try {
    file->read(offset + start, bytes);
  } catch (const Error& error) {
    throw DamagedData(error.what());
  }
}

std::string Frame::place() const {
  return fmt::format("{}, frame {}", source ? *source : "memory", index_in_source);
}

bool load_pixels(Frame& frame, ByteSpan pixels) {
  try {
    if (const auto* chunk = std::get_if<BitshuffleChunk>(&frame.content)) {
      // Fresh memory for each chunk would cost a page fault every 4 KiB.
      thread_local Bytes stored;
      stored.resize(chunk->stored.size);
      chunk->stored.read(0, stored);
      decode_bitshuffle(stored, BlockCodec::lz4, pixel_bytes(frame.type), 0, pixels);
    } else if (auto* loader = std::get_if<PixelLoader>(&frame.content)) {
      // Dropping the function frees what it holds before the rest of the batch is loaded.
      std::exchange(loader->load, nullptr)(pixels);
    }
  } catch (const DamagedData& error) {
    frame.mark_damaged(error.what());
  }
  return frame.fault() == nullptr;
}

}  // namespace ringfold
