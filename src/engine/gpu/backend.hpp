// What the shared host side needs from a GPU programming interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/engine.hpp"
#include "engine/gpu/device_data.hpp"
#include "engine/gpu/pattern_layout.hpp"
#include "engine/gpu/tuning.hpp"

namespace ringfold::gpu {

/// Everything in an upload starts at a multiple of this, and this much may be read past its end.
inline constexpr std::size_t kUploadAlignment = 16;

/// A frame that the host has decoded.
struct PlainFrame {
  std::size_t frame;
  std::size_t upload_offset;
};

/// Consecutive frames of an upload, which are added to the same rows of one composite.
struct Addition {
  std::size_t first_frame;
  std::size_t frames;
  InvalidPixels invalid_pixels;
  std::size_t composite;
  std::size_t first_row;
  /// Whether the Addition before has begun this sum, and whether the next goes on with it.
  bool is_continued;
  bool goes_on;
};

struct Ingredients {
  Shape shape;
  std::size_t composite_columns = 0;
  std::vector<Addition> additions;
};

/// What a batch's upload holds, and where.
struct Launch {
  PixelType type = PixelType::uint8;
  std::size_t frames = 0;
  /// A bit for each frame that is in the upload, the first in the lowest.
  std::uint64_t sent_frames = 0;
  /// A ChunkTask for each frame.
  std::size_t tasks_offset = 0;
  std::size_t block_table_offset = 0;
  /// The largest among the chunks; 0 bytes if there is no chunk.
  std::size_t most_blocks = 0;
  std::size_t largest_block_bytes = 0;
  std::vector<PlainFrame> plain_frames;
  ValueLimits limits;

  // These two are only for a queue that composes.

  /// If this has additions, the frames get no sums of their own.
  Ingredients ingredients;
  /// Nothing is uploaded. The frames are the composites that the launches before have made.
  bool takes_composites = false;
};

struct BatchOutput {
  /// As Sums::values.
  std::span<const float> sums;
  std::span<const FrameFlags> flags;
};

/// One worker's buffers and streams. Only `next_piece` and `collect` wait.
class Queue {
 public:
  virtual ~Queue() = default;

  /// Starts a batch. Fewer than kBatchesInFlight earlier ones may be uncollected.
  virtual void begin(std::size_t most_upload_bytes) = 0;
  /// Pinned memory, kPieceBytes long.
  virtual ByteSpan next_piece() = 0;
  /// Appends the start of that piece to the batch's upload.
  virtual void send_piece(std::size_t count) = 0;
  /// Whether it can put rows of several frames together.
  [[nodiscard]] virtual bool composes() const { return false; }
  /// Whether frames of this type must be decoded on the host, even if they are chunks.
  [[nodiscard]] virtual bool needs_plain_frames(PixelType /*type*/) const { return false; }
  /// Shows a frame that the host has decoded, before it is sent.
  virtual void note_plain_frame(const Batch& /*batch*/, ByteView /*pixels*/) {}
  virtual void launch(const Launch& launch) = 0;
  /// The oldest batch's output, which lasts until the next `begin`.
  virtual BatchOutput collect() = 0;
};

/// One GPU.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Called once, before any queue is made. `reduction` outlives the backend.
  virtual void load(const Reduction& reduction, const std::vector<PatternLayout>& layouts) = 0;
  [[nodiscard]] virtual std::size_t free_memory_bytes() const = 0;
  /// For an interface that limits the size of one buffer.
  [[nodiscard]] virtual std::size_t most_batch_frames() const { return kMostBatchFrames; }
  /// Called on the thread that will use the queue.
  [[nodiscard]] virtual std::unique_ptr<Queue> make_queue(std::size_t batch_frames) const = 0;
  /// As those of Engine.
  [[nodiscard]] virtual std::vector<PixelSums> take_stack_sums() = 0;
  [[nodiscard]] virtual GpuStackSums* gpu_stack_sums() = 0;
};

}  // namespace ringfold::gpu
