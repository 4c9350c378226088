#include "engine/cpu/strip_reader.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "codec/bit_planes.hpp"
#include "codec/damaged_data.hpp"
#include "codec/lz4.hpp"

namespace ringfold::cpu {

void StripReader::open(const StoredBytes& stored, std::size_t element_bytes, std::size_t elements,
                       const Kernels& kernels, StageClock& clock) {
  kernels_ = &kernels;
  window_.open(stored, clock);
  check_header_fits(stored.size);
  layout_ = parse_chunk_header(window_.take(kChunkHeaderBytes).data(), element_bytes, elements);
  next_block_ = piece_plane_bytes_ = piece_column_ = 0;
  leftover_read_ = false;
}

std::size_t StripReader::read_strip(std::uint8_t* planes) {
  const bool block_is_strip =
      piece_column_ == piece_plane_bytes_ && next_block_ < layout_.blocks() &&
      layout_.elements_in(next_block_) * layout_.element_bytes == kStripBytes;
  if (block_is_strip) return decode_next_block(planes);
  assemble_strip(planes);
  return kStripBytes;
}

std::size_t StripReader::decode_next_block(std::uint8_t* planes) {
  const std::size_t block = next_block_++;
  const std::size_t elements = layout_.elements_in(block);
  const std::size_t written = kernels_->decode_lz4(
      window_.take_block(block), {planes, elements * layout_.element_bytes}, elements / 8);
  if (written == 0) throw DamagedData(undecodable_block(block));
  return written;
}

void StripReader::assemble_strip(std::uint8_t* planes) {
  const std::size_t plane_count = 8 * layout_.element_bytes;
  const std::size_t plane_bytes = kStripBytes / plane_count;
  std::memset(planes, 0, kStripBytes);
  for (std::size_t column = 0; column < plane_bytes;) {
    if (piece_column_ == piece_plane_bytes_) {
      if (leftover_read_) return;
      load_next_piece();
    }
    const std::size_t count = std::min(plane_bytes - column, piece_plane_bytes_ - piece_column_);
    for (std::size_t plane = 0; plane < plane_count; ++plane) {
      std::memcpy(planes + plane * plane_bytes + column,
                  piece_.data() + plane * piece_plane_bytes_ + piece_column_, count);
    }
    column += count;
    piece_column_ += count;
  }
}

void StripReader::load_next_piece() {
  const std::size_t plane_count = 8 * layout_.element_bytes;
  const bool is_block = next_block_ < layout_.blocks();
  piece_column_ = 0;
  piece_plane_bytes_ = is_block ? layout_.elements_in(next_block_) / 8 : 1;
  piece_.resize(plane_count * piece_plane_bytes_ + lz4::kSlackBytes);
  if (is_block) {
    lz4::repeat_last_plane({piece_.data(), plane_count * piece_plane_bytes_},
                           decode_next_block(piece_.data()), piece_plane_bytes_);
    return;
  }
  // The leftover pixels are padded to 8 and shuffled like the others.
  check_leftover_fits(layout_, window_.remaining_bytes());
  std::array<std::uint8_t, 8 * sizeof(std::uint32_t)> elements{};
  std::ranges::copy(window_.take(layout_.leftover_bytes()), elements.begin());
  shuffle_bits({elements.data(), plane_count}, layout_.element_bytes, {piece_.data(), plane_count});
  leftover_read_ = true;
}

}  // namespace ringfold::cpu
