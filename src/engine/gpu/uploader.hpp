// Sends a batch to the GPU: chunks as they are stored, read straight into pinned memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/gpu/backend.hpp"

namespace ringfold::gpu {

class Uploader {
 public:
  Uploader(Queue& queue, StageClock& clock) : queue_(queue), clock_(clock) {}

  /// Begins a batch on the queue and sends all of it. Frames found damaged get their fault.
  Launch upload(Batch& batch, std::size_t frame_pixels);

 private:
  /// Returns null for a frame that the host has to decode.
  [[nodiscard]] const BitshuffleChunk* chunk_to_send(const Frame& frame) const;
  [[nodiscard]] std::size_t most_upload_bytes(const Batch& batch) const;
  ChunkTask append_chunk(const StoredBytes& stored, Launch& launch);
  std::size_t append_bytes(ByteView bytes);
  template <class Fill>
  std::size_t append(std::size_t count, Fill fill);
  void send_piece();

  Queue& queue_;
  StageClock& clock_;

  std::size_t frame_pixels_ = 0;
  /// Empty until there is something to put into it.
  ByteSpan piece_;
  std::size_t filled_bytes_ = 0;
  std::size_t sent_bytes_ = 0;
  std::vector<ChunkTask> tasks_;
  std::vector<std::uint32_t> block_table_;
  Bytes pixels_;
};

/// Gives a fault to each frame in which the kernels met a block that they could not decode.
void mark_undecodable(Batch& batch, std::span<const FrameFlags> flags);

}  // namespace ringfold::gpu
