// Turns a few frames at a time into bitshuffle-LZ4 chunks, with blocks of the usual size.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "platform/buffer.hpp"

namespace ringfold {

struct EncoderLayout {
  /// 1, 2, 4 or 8.
  std::size_t element_bytes;
  std::size_t frame_elements;
  std::size_t most_frames;

  [[nodiscard]] std::size_t frame_bytes() const { return frame_elements * element_bytes; }
};

/// For one thread at a time. A chunk depends on its own frame alone.
class ChunkEncoder {
 public:
  virtual ~ChunkEncoder() = default;

  /// Where a frame is to be put. The encoder owns it, because a GPU needs pinned memory.
  virtual ByteSpan pixels(std::size_t frame) = 0;
  /// The chunks of the first `frames`, whose pixels it may overwrite.
  virtual std::vector<Bytes> encode(std::size_t frames) = 0;
};

std::unique_ptr<ChunkEncoder> make_cpu_encoder(const EncoderLayout& layout);

}  // namespace ringfold
