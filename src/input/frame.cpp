#include "input/frame.hpp"

#include <utility>

#include "codec/bitshuffle.hpp"
#include "codec/damaged_data.hpp"
#include "input/chunk_streams.hpp"
#include "platform/fail.hpp"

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

bool hold_pixels(Frame& frame, ByteSpan room) {
  // Bytes that are unshuffled only as they are read cross the memory half as often.
  auto& loader = std::get<PixelLoader>(frame.content);
  const std::size_t planes = loader.load_shuffled ? pixel_bytes(frame.type) : 1;
  if (loader.load_shuffled) loader.load = std::exchange(loader.load_shuffled, nullptr);
  if (!load_pixels(frame, room)) return false;
  const OpenPixels open = [room, planes](std::size_t /*frame_bytes*/, StageClock& /*clock*/) {
    return planes > 1 ? stream_over_shuffled(room, planes) : stream_over(room);
  };
  frame.content = PixelLoader{[open](ByteSpan pixels) { load_from_stream(open, pixels); }, 0, open};
  return true;
}

OpenPixels stream_of(const Frame& frame) {
  if (const auto* chunk = std::get_if<BitshuffleChunk>(&frame.content))
    return stream_of_bitshuffle(chunk->stored, BlockCodec::lz4, pixel_bytes(frame.type));
  const auto* loader = std::get_if<PixelLoader>(&frame.content);
  return loader != nullptr ? loader->open : OpenPixels();
}

std::unique_ptr<PixelStream> open_pixels(const Frame& frame, std::size_t frame_bytes,
                                         StageClock& clock) {
  if (const OpenPixels open = stream_of(frame)) return open(frame_bytes, clock);
  return stream_from_memory(frame_bytes, std::get<PixelLoader>(frame.content).load);
}

Bytes unmeasured_pixel(PixelType type) {
  return visit_pixel_type(type, []<class T>(T) {
    const T value = unmeasured<T>();
    const ByteView bytes = view_bytes(&value, 1);
    return Bytes(bytes.begin(), bytes.end());
  });
}

Frame edited(Frame frame, std::function<void(PixelType type, ByteSpan pixels)> edit) {
  if (frame.fault() != nullptr) return frame;
  const auto* loader = std::get_if<PixelLoader>(&frame.content);
  const std::size_t held_bytes = loader != nullptr ? loader->held_bytes : 0;
  const auto load = [stored = frame, edit = std::move(edit)](ByteSpan pixels) {
    Frame own = stored;
    if (!load_pixels(own, pixels)) throw DamagedData(own.fault()->reason);
    edit(own.type, pixels);
  };
  frame.content = PixelLoader{load, held_bytes};
  return frame;
}

}  // namespace ringfold
