// Decodes a Blosc chunk a block at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "platform/buffer.hpp"

namespace ringfold {

/// The library takes only whole chunks, and spends most of its time on undoing the shuffle. So it
/// is shown each block as a chunk without a shuffle, which is then undone here.
class BloscBlocks {
 public:
  using Read = std::function<void(std::size_t start, ByteSpan bytes)>;

  /// Returns nothing for a chunk that has no blocks, or a header that only the library can judge.
  static std::optional<BloscBlocks> open(Read read, std::size_t stored_bytes,
                                         std::size_t decoded_bytes);

  /// All blocks but the last have this size.
  [[nodiscard]] std::size_t block_bytes() const { return block_bytes_; }

  /// Throws DamagedData.
  void decode_next(Bytes& decoded);

 private:
  Read read_;
  std::array<std::uint8_t, 16> header_{};
  std::size_t block_bytes_ = 0;
  std::size_t undecoded_bytes_ = 0;
  std::size_t next_block_ = 0;
  std::vector<std::uint32_t> starts_;
  /// Writers with several threads store the blocks in any order. The last is the chunk's end.
  std::vector<std::uint32_t> sorted_starts_;
};

}  // namespace ringfold
