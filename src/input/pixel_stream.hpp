// Reads a frame's plain pixels from front to back, without the frame ever being whole in memory.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "platform/buffer.hpp"
#include "platform/stage_clock.hpp"

namespace ringfold {

/// Nobody asks for more than the frame has. Bytes last until the next call, and are aligned for
/// their type. Both calls throw DamagedData, at the latest when the last pixel is taken.
class PixelStream {
 public:
  virtual ~PixelStream() = default;

  /// Returns exactly `bytes`, which are a whole number of pixels.
  ByteView take(std::size_t bytes);
  /// Returns at least one pixel and at most `bytes`. It saves the copy that `take` may need.
  ByteView take_some(std::size_t bytes);

 protected:
  /// Returns the whole pixels, at least one, that the format decodes at a time.
  virtual ByteView next_piece() = 0;

 private:
  ByteView piece_;
  Bytes joined_;
};

/// Any thread may call this, more than once. It throws DamagedData.
using OpenPixels =
    std::function<std::unique_ptr<PixelStream>(std::size_t frame_bytes, StageClock& clock)>;

/// `pixels` outlive it.
std::unique_ptr<PixelStream> stream_over(ByteView pixels);
/// `planes` outlive it too. Each holds one byte of all pixels.
std::unique_ptr<PixelStream> stream_over_shuffled(ByteView planes, std::size_t element_bytes);

/// Has `load` write the whole frame first.
std::unique_ptr<PixelStream> stream_from_memory(std::size_t frame_bytes,
                                                const std::function<void(ByteSpan)>& load);

/// Writes a whole frame.
void load_from_stream(const OpenPixels& open, ByteSpan pixels);

}  // namespace ringfold
