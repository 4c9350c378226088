// Presents a bitshuffle-LZ4 chunk as strips, whatever its own block size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "codec/bitshuffle.hpp"
#include "engine/cpu/kernels.hpp"
#include "input/chunk_window.hpp"

namespace ringfold::cpu {

/// Both calls throw DamagedData.
class StripReader {
 public:
  explicit StripReader(ChunkWindow window = {}) : window_(std::move(window)) {}

  void open(const StoredBytes& stored, std::size_t element_bytes, std::size_t elements,
            const Kernels& kernels, StageClock& clock);

  /// Writes the next strip's planes as an lz4::PlaneDecoder does, and returns their bytes.
  /// Pixels past the end of the frame are 0.
  std::size_t read_strip(std::uint8_t* planes);

  void close() { window_.close(); }

 private:
  std::size_t decode_next_block(std::uint8_t* planes);
  void assemble_strip(std::uint8_t* planes);
  void load_next_piece();

  ChunkWindow window_;
  const Kernels* kernels_ = nullptr;
  BlockLayout layout_{};
  std::size_t next_block_ = 0;
  bool leftover_read_ = false;

  /// A decoded block that does not coincide with a strip, and how much of each plane is used up.
  Bytes piece_;
  std::size_t piece_plane_bytes_ = 0;
  std::size_t piece_column_ = 0;
};

}  // namespace ringfold::cpu
