#include "codec/blosc_blocks.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "codec/bit_planes.hpp"
#include "codec/byte_order.hpp"
#include "codec/compressors.hpp"
#include "codec/damaged_data.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold {
namespace {

constexpr std::uint8_t kBloscFormat = 2;

// These are the places of the header's fields.
constexpr std::size_t kFlagsAt = 2;
constexpr std::size_t kElementBytesAt = 3;
constexpr std::size_t kDecodedBytesAt = 4;
constexpr std::size_t kBlockBytesAt = 8;
constexpr std::size_t kStoredBytesAt = 12;

constexpr unsigned kByteShuffled = 0x01;
constexpr unsigned kUncompressed = 0x02;
constexpr unsigned kBitShuffled = 0x04;
constexpr unsigned kReservedFlag = 0x08;
constexpr unsigned kUnsplit = 0x10;

void store_size(std::size_t bytes, std::uint8_t* place) {
  const auto narrow = static_cast<std::uint32_t>(bytes);
  std::memcpy(place, &narrow, sizeof narrow);
}

}  // namespace

std::optional<BloscBlocks> BloscBlocks::open(Read read, std::size_t stored_bytes,
                                             std::size_t decoded_bytes) {
  BloscBlocks blocks;
  auto& header = blocks.header_;
  if (stored_bytes < header.size()) return std::nullopt;
  read(0, header);
  const auto size_at = [&](std::size_t place) {
    return load_little_endian<std::uint32_t>(&header.at(place));
  };
  blocks.block_bytes_ = size_at(kBlockBytesAt);
  if (header[0] != kBloscFormat || (header[kFlagsAt] & (kUncompressed | kReservedFlag)) != 0 ||
      header[kElementBytesAt] == 0 || size_at(kDecodedBytesAt) != decoded_bytes ||
      size_at(kStoredBytesAt) != stored_bytes || blocks.block_bytes_ == 0 ||
      blocks.block_bytes_ > decoded_bytes)
    return std::nullopt;
  const std::size_t count = divide_up(decoded_bytes, blocks.block_bytes_);
  const std::size_t table_bytes = count * sizeof(std::uint32_t);
  if (header.size() + table_bytes > stored_bytes) return std::nullopt;
  blocks.starts_.resize(count);
  read(header.size(), {reinterpret_cast<std::uint8_t*>(blocks.starts_.data()), table_bytes});
  blocks.sorted_starts_ = blocks.starts_;
  std::ranges::sort(blocks.sorted_starts_);
  if (blocks.sorted_starts_.back() >= stored_bytes) return std::nullopt;
  blocks.sorted_starts_.push_back(size_at(kStoredBytesAt));
  blocks.undecoded_bytes_ = decoded_bytes;
  blocks.read_ = std::move(read);
  return blocks;
}

void BloscBlocks::decode_next(Bytes& decoded) {
  const std::uint32_t start = starts_.at(next_block_++);
  decoded.resize(std::min(block_bytes_, undecoded_bytes_));
  undecoded_bytes_ -= decoded.size();
  const unsigned flags = header_[kFlagsAt];
  const std::size_t element_bytes = header_[kElementBytesAt];

  thread_local Bytes chunk;
  const std::size_t data_at = header_.size() + sizeof start;
  chunk.resize(data_at + *std::ranges::upper_bound(sorted_starts_, start) - start);
  std::ranges::copy(header_, chunk.begin());
  // A short last block is never split into a stream for each byte of its elements.
  chunk[kFlagsAt] = static_cast<std::uint8_t>((flags & ~(kByteShuffled | kBitShuffled)) |
                                              (decoded.size() < block_bytes_ ? kUnsplit : 0));
  store_size(decoded.size(), &chunk[kDecodedBytesAt]);
  store_size(decoded.size(), &chunk[kBlockBytesAt]);
  store_size(chunk.size(), &chunk[kStoredBytesAt]);
  store_size(data_at, &chunk[header_.size()]);
  read_(start, ByteSpan(chunk).subspan(data_at));

  const std::size_t elements = decoded.size() / element_bytes;
  const bool by_bytes = (flags & kByteShuffled) != 0 && element_bytes > 1;
  // Blosc leaves a block's bits in order unless its elements come in eights.
  const bool by_bits = !by_bytes && (flags & kBitShuffled) != 0 && elements % 8 == 0;
  thread_local Bytes shuffled;
  shuffled.resize(decoded.size());
  if (decode_blosc(chunk, by_bytes || by_bits ? shuffled : decoded) != decoded.size())
    throw DamagedData("its Blosc blocks cannot be decompressed");
  if (by_bytes) unshuffle_bytes(shuffled, element_bytes, decoded);
  if (!by_bits) return;
  const std::size_t whole_bytes = elements * element_bytes;
  unshuffle_bits(ByteView(shuffled).first(whole_bytes), element_bytes, decoded);
  std::ranges::copy(ByteView(shuffled).subspan(whole_bytes), decoded.data() + whole_bytes);
}

}  // namespace ringfold
