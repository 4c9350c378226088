// The records that the host writes and the kernels read.
#pragma once

#include <cstdint>

namespace ringfold::gpu {

/// kBundleRuns runs of one tile. Their entries are interleaved: in each step, thread t of the
/// bundle takes one entry of run t / kGroupFrames.
struct Bundle {
  std::uint32_t first_step;
  std::uint32_t steps;
};

/// The slot of a run that only pads a bundle.
inline constexpr std::uint32_t kNoSlot = 0xFFFFFFFF;

/// How to decode one frame. Offsets are in bytes.
struct ChunkTask {
  /// Within the batch's upload.
  std::uint64_t chunk_offset;
  /// Its blocks + 1 entries in the table of block offsets: where in the chunk each block's length
  /// stands, and then where the leftover pixels do.
  std::uint32_t first_table_entry;
  std::uint32_t blocks;
  /// 0 if there is nothing to decode.
  std::uint32_t block_elements;
};

/// What the kernels report besides the sums. All zero when there is nothing to say.
struct FrameFlags {
  std::uint32_t suspects;
  /// The complement of the number of the first block that could not be decoded.
  std::uint32_t bad_block_complement;
};

}  // namespace ringfold::gpu
