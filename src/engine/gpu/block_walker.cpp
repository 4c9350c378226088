#include "engine/gpu/block_walker.hpp"

#include <algorithm>
#include <cstring>

#include "codec/byte_order.hpp"

namespace ringfold::gpu {

BlockWalker::BlockWalker(std::size_t chunk_bytes, std::size_t element_bytes, std::size_t elements,
                         std::vector<std::uint32_t>& offsets)
    : chunk_bytes_(chunk_bytes), layout_{element_bytes, elements, 0}, offsets_(offsets) {
  check_header_fits(chunk_bytes);
}

void BlockWalker::feed(ByteView piece) {
  const std::size_t begin = fed_bytes_;
  fed_bytes_ += piece.size();
  while (field_bytes_ > 0 && field_offset_ < fed_bytes_) {
    const std::size_t field_end = field_offset_ + field_bytes_;
    if (field_offset_ >= begin && field_end <= fed_bytes_) {
      read_field(piece.data() + (field_offset_ - begin));
      continue;
    }
    const std::size_t from = std::max(field_offset_, begin);
    std::memcpy(straddling_.data() + (from - field_offset_), piece.data() + (from - begin),
                std::min(field_end, fed_bytes_) - from);
    if (field_end > fed_bytes_) return;
    read_field(straddling_.data());
  }
}

void BlockWalker::read_field(const std::uint8_t* field) {
  const bool is_header = field_offset_ == 0;
  field_offset_ += field_bytes_;
  if (is_header) {
    layout_ = parse_chunk_header(field, layout_.element_bytes, layout_.elements);
  } else {
    const std::size_t length = load_big_endian<std::uint32_t>(field);
    check_block_fits(blocks_found_++, length, chunk_bytes_ - field_offset_);
    field_offset_ += length;
  }
  offsets_.push_back(static_cast<std::uint32_t>(field_offset_));

  if (blocks_found_ * layout_.block_elements < layout_.shuffled_elements()) {
    check_block_fits(blocks_found_, kBlockLengthBytes, chunk_bytes_ - field_offset_);
    field_bytes_ = kBlockLengthBytes;
  } else {
    check_leftover_fits(layout_, chunk_bytes_ - field_offset_);
    field_bytes_ = 0;
  }
}

}  // namespace ringfold::gpu
