#include "engine/gpu/uploader.hpp"

#include <algorithm>

#include "codec/damaged_data.hpp"
#include "engine/gpu/block_walker.hpp"
#include "engine/gpu/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::gpu {

Launch Uploader::upload(Batch& batch, std::size_t frame_pixels) {
  frame_pixels_ = frame_pixels;
  queue_.begin(most_upload_bytes(batch));
  sent_bytes_ = 0;
  tasks_.assign(batch.frames.size(), ChunkTask{});
  block_table_.clear();
  Launch launch;
  launch.type = batch.type;
  launch.limits = batch.limits;
  launch.frames = batch.frames.size();

  for (std::size_t i = 0; i < batch.frames.size(); ++i) {
    Frame& frame = batch.frames[i];
    if (const BitshuffleChunk* chunk = chunk_to_send(frame)) {
      try {
        tasks_[i] = append_chunk(chunk->stored, launch);
      } catch (const DamagedData& error) {
        frame.mark_damaged(error.what());
      }
    } else if (frame.fault() == nullptr) {
      pixels_.resize(frame_pixels_ * pixel_bytes(batch.type));
      if (load_pixels(frame, pixels_)) {
        queue_.note_plain_frame(batch, pixels_);
        clock_.charge(Stage::decoding);
        launch.plain_frames.push_back({i, append_bytes(pixels_)});
      }
    }
    static_assert(kMostBatchFrames <= 64);
    if (frame.fault() == nullptr) launch.sent_frames |= std::uint64_t{1} << i;
  }
  launch.tasks_offset = append_bytes(view_bytes(tasks_));
  launch.block_table_offset = append_bytes(view_bytes(block_table_));
  if (!piece_.empty()) send_piece();
  return launch;
}

const BitshuffleChunk* Uploader::chunk_to_send(const Frame& frame) const {
  return queue_.needs_plain_frames(frame.type) ? nullptr
                                               : std::get_if<BitshuffleChunk>(&frame.content);
}

std::size_t Uploader::most_upload_bytes(const Batch& batch) const {
  std::size_t total = 3 * kUploadAlignment;
  for (const Frame& frame : batch.frames) {
    total += sizeof(ChunkTask) + kUploadAlignment;
    if (const BitshuffleChunk* chunk = chunk_to_send(frame)) {
      // A block takes as many bytes in the table as its length does in the chunk.
      const std::size_t most_blocks =
          std::min(chunk->stored.size / kBlockLengthBytes, frame_pixels_ / 8);
      total += chunk->stored.size + (most_blocks + 1) * sizeof(std::uint32_t);
    } else if (frame.fault() == nullptr) {
      total += frame_pixels_ * pixel_bytes(batch.type);
    }
  }
  return total;
}

ChunkTask Uploader::append_chunk(const StoredBytes& stored, Launch& launch) {
  const std::size_t first_entry = block_table_.size();
  BlockWalker walker(stored.size, pixel_bytes(launch.type), frame_pixels_, block_table_);
  const std::size_t offset = append(stored.size, [&](std::size_t start, ByteSpan part) {
    for (std::size_t done = 0; done < part.size();) {
      ByteSpan bytes = part.subspan(done, std::min(kWalkBytes, part.size() - done));
      // What has to come from storage is asked for in one large read.
      if (!stored.read_if_cached(start + done, bytes)) {
        bytes = part.subspan(done);
        stored.read(start + done, bytes);
      }
      walker.feed(bytes);
      done += bytes.size();
    }
  });
  const BlockLayout& layout = walker.layout();
  // A block size beyond the frame's means one short block.
  const std::size_t block_elements = std::min(layout.block_elements, round_up(frame_pixels_, 8));
  launch.most_blocks = std::max(launch.most_blocks, layout.blocks());
  launch.largest_block_bytes =
      std::max(launch.largest_block_bytes, block_elements * layout.element_bytes);
  return {offset, static_cast<std::uint32_t>(first_entry),
          static_cast<std::uint32_t>(layout.blocks()), static_cast<std::uint32_t>(block_elements)};
}

std::size_t Uploader::append_bytes(ByteView bytes) {
  return append(bytes.size(), [&](std::size_t start, ByteSpan part) {
    std::ranges::copy(bytes.subspan(start, part.size()), part.begin());
  });
}

/// Has `fill` write `count` bytes, in as many parts as the pieces require. Returns their offset.
template <class Fill>
std::size_t Uploader::append(std::size_t count, Fill fill) {
  const std::size_t offset = sent_bytes_ + filled_bytes_;
  for (std::size_t done = 0; done < count;) {
    if (piece_.empty()) {
      piece_ = queue_.next_piece();
      clock_.charge(Stage::link);
    }
    const ByteSpan part =
        piece_.subspan(filled_bytes_, std::min(count - done, piece_.size() - filled_bytes_));
    fill(done, part);
    clock_.charge(Stage::reading);
    done += part.size();
    filled_bytes_ = round_up(filled_bytes_ + part.size(), kUploadAlignment);
    if (filled_bytes_ == piece_.size()) send_piece();
  }
  return offset;
}

void Uploader::send_piece() {
  queue_.send_piece(filled_bytes_);
  clock_.charge(Stage::link);
  sent_bytes_ += filled_bytes_;
  filled_bytes_ = 0;
  piece_ = {};
}

void mark_undecodable(Batch& batch, std::span<const FrameFlags> flags) {
  for (std::size_t i = 0; i < batch.frames.size(); ++i) {
    if (flags[i].bad_block_complement != 0)
      batch.frames[i].mark_damaged(undecodable_block(~flags[i].bad_block_complement));
  }
}

}  // namespace ringfold::gpu
