// Finds the blocks of a bitshuffle-LZ4 chunk while its bytes pass by, in pieces of any size.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "codec/bitshuffle.hpp"

namespace ringfold::gpu {

/// Throws DamagedData as soon as a header or a length cannot be right.
class BlockWalker {
 public:
  /// Appends to `offsets` where each block's length stands, and then where the leftover does.
  BlockWalker(std::size_t chunk_bytes, std::size_t element_bytes, std::size_t elements,
              std::vector<std::uint32_t>& offsets);

  void feed(ByteView piece);

  /// Once the whole chunk has been fed.
  [[nodiscard]] const BlockLayout& layout() const { return layout_; }

 private:
  void read_field(const std::uint8_t* field);

  std::size_t chunk_bytes_;
  BlockLayout layout_;
  std::vector<std::uint32_t>& offsets_;
  std::size_t fed_bytes_ = 0;
  std::size_t blocks_found_ = 0;
  /// The next field: the header or a length. 0 bytes once there is none.
  std::size_t field_offset_ = 0;
  std::size_t field_bytes_ = kChunkHeaderBytes;
  /// A field that straddles pieces is put together here.
  std::array<std::uint8_t, kChunkHeaderBytes> straddling_{};
};

}  // namespace ringfold::gpu
