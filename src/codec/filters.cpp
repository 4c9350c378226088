#include "codec/filters.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "codec/bit_planes.hpp"
#include "codec/byte_order.hpp"
#include "codec/compressors.hpp"
#include "codec/damaged_data.hpp"
#include "codec/inflate.hpp"
#include "codec/lz4.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

constexpr std::size_t kChecksumBytes = 4;

// Bitshuffle's parameters. A property list that is used twice repeats the first three and pushes
// the others along, and the filter then goes by these slots all the same.
constexpr std::size_t kElementBytesSlot = 2;
constexpr std::size_t kBlockElementsSlot = 3;
constexpr std::size_t kCodecSlot = 4;

BlockCodec block_codec(const Filter& bitshuffle) {
  switch (bitshuffle.parameter(kCodecSlot)) {
    case 2: return BlockCodec::lz4;
    case 3: return BlockCodec::zstd;
    default: return BlockCodec::none;
  }
}

/// A filter that is one call of its own library.
struct Compressor {
  int id;
  const char* name;
  std::size_t (*decode)(ByteView stored, ByteSpan room);
  std::size_t (*decoded_bytes)(ByteView stored);
};

constexpr auto kCompressors = std::to_array<Compressor>({
    {Filter::kLzf, "lzf", decode_lzf, lzf_decoded_bytes},
    {Filter::kBlosc, "blosc", decode_blosc, blosc_decoded_bytes},
    {Filter::kZstd, "zstd", decode_zstd, zstd_decoded_bytes},
    {Filter::kBlosc2, "blosc2", decode_blosc2, blosc2_decoded_bytes},
});

const Compressor* compressor_of(const Filter& filter) {
  if (filter.id == Filter::kBlosc2 && !has_blosc2()) return nullptr;
  const auto* found = std::ranges::find(kCompressors, filter.id, &Compressor::id);
  return found == kCompressors.end() ? nullptr : found;
}

bool compresses(const Filter& filter) {
  return compressor_of(filter) != nullptr || filter.id == Filter::kDeflate ||
         filter.id == Filter::kLz4 ||
         (filter.id == Filter::kBitshuffle && block_codec(filter) != BlockCodec::none);
}

std::string name_of(const Filter& filter) {
  if (const Compressor* compressor = compressor_of(filter)) return compressor->name;
  switch (filter.id) {
    case Filter::kDeflate: return "deflate";
    case Filter::kShuffle: return "shuffle";
    case Filter::kFletcher32: return "fletcher32";
    case Filter::kLz4: return "lz4";
    case Filter::kBitshuffle: {
      constexpr std::array kNames{"bitshuffle", "bitshuffle-lz4", "bitshuffle-zstd"};
      return kNames.at(static_cast<std::size_t>(block_codec(filter)));
    }
    default: return fmt::format("filter {}", filter.id);
  }
}

void check_size(std::size_t found_bytes, std::size_t due_bytes) {
  if (found_bytes != due_bytes) {
    fail<DamagedData>("the chunk holds {} bytes where {} are due", found_bytes, due_bytes);
  }
}

void inflate_chunk(ByteView stored, ByteSpan decoded) {
  if (inflate(stored, DeflateWrapper::zlib, decoded) != decoded.size())
    throw DamagedData("its deflate stream is shorter than the chunk");
}

/// Over big-endian 16-bit words, in ones' complement: a sum is 0 only if every word is.
std::uint32_t fletcher32(ByteView data) {
  constexpr std::size_t kBytesBetweenFolds = std::size_t{1} << 20;
  const auto fold = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 0xFFFF + 1; };
  std::uint64_t plain = 0;
  std::uint64_t running = 0;
  for (std::size_t start = 0; start < data.size(); start += kBytesBetweenFolds) {
    const std::size_t end = std::min(data.size(), start + kBytesBetweenFolds);
    for (std::size_t at = start; at < end; at += 2) {
      plain += std::uint64_t{data[at]} << 8 | (at + 1 < end ? data[at + 1] : 0U);
      running += plain;
    }
    plain = fold(plain);
    running = fold(running);
  }
  return static_cast<std::uint32_t>(running << 16 | plain);
}

void verify_checksum(ByteView stored, ByteSpan decoded) {
  check_size(stored.size(), decoded.size() + kChecksumBytes);
  const ByteView data = stored.first(decoded.size());
  const auto claimed = load_little_endian<std::uint32_t>(stored.last(kChecksumBytes).data());
  if (claimed != fletcher32(data)) fail<DamagedData>("the chunk's Fletcher32 checksum is wrong");
  std::ranges::copy(data, decoded.begin());
}

}  // namespace

std::string describe(const Filters& filters) {
  std::string text;
  for (const Filter& filter : filters) text += (text.empty() ? "" : " + ") + name_of(filter);
  return text.empty() ? "none" : text;
}

bool can_decode(const Filters& filters) {
  const auto known = [](const Filter& filter) {
    return compresses(filter) || filter.id == Filter::kFletcher32 ||
           filter.id == Filter::kBitshuffle ||
           (filter.id == Filter::kShuffle && filter.parameter(0) > 0);
  };
  // Between two compressors the size of the data would be unknown.
  return std::ranges::all_of(filters, known) && std::ranges::count_if(filters, compresses) <= 1;
}

BlockCodec codec_of_bitshuffle(const Filters& filters, std::size_t element_bytes) {
  const bool is_alone = filters.size() == 1 && filters[0].id == Filter::kBitshuffle &&
                        filters[0].parameter(kElementBytesSlot) == element_bytes;
  return is_alone ? block_codec(filters[0]) : BlockCodec::none;
}

std::size_t decoded_size(const Filter& filter, ByteView stored) {
  if (filter.id == Filter::kFletcher32)
    return stored.size() - std::min(stored.size(), kChecksumBytes);
  if (!compresses(filter)) return stored.size();
  if (const Compressor* compressor = compressor_of(filter))
    return compressor->decoded_bytes(stored);
  check_header_fits(stored.size());
  return load_big_endian<std::uint64_t>(stored.data());
}

void undo_filter(const Filter& filter, ByteView stored, ByteSpan decoded) {
  if (const Compressor* compressor = compressor_of(filter)) {
    check_size(compressor->decode(stored, decoded), decoded.size());
    return;
  }
  switch (filter.id) {
    case Filter::kDeflate: inflate_chunk(stored, decoded); break;
    case Filter::kShuffle:
      check_size(stored.size(), decoded.size());
      unshuffle_bytes(stored, filter.parameter(0), decoded);
      break;
    case Filter::kFletcher32: verify_checksum(stored, decoded); break;
    case Filter::kLz4: decode_lz4_chunk(stored, decoded); break;
    case Filter::kBitshuffle:
      decode_bitshuffle(stored, block_codec(filter), filter.parameter(kElementBytesSlot),
                        filter.parameter(kBlockElementsSlot), decoded);
      break;
    default: fail("{} has no decoder", name_of(filter));
  }
}

void undo_filters(const Filters& filters, std::uint32_t skipped, ByteView stored,
                  ByteSpan decoded) {
  std::vector<const Filter*> applied;
  for (std::size_t k = 0; k < filters.size(); ++k) {
    if ((skipped >> k & 1) == 0) applied.push_back(&filters[k]);
  }
  if (applied.empty()) {
    check_size(stored.size(), decoded.size());
    std::ranges::copy(stored, decoded.begin());
    return;
  }
  // Kept between calls: fresh pages would cost as much as the decoding.
  thread_local std::array<Bytes, 2> stages;
  while (applied.size() > 1) {
    const Filter& filter = *applied.back();
    applied.pop_back();
    const auto checksums =
        static_cast<std::size_t>(std::ranges::count(applied, Filter::kFletcher32, &Filter::id));
    Bytes& stage = stages.at(applied.size() % 2);
    stage.resize(compresses(filter) ? decoded.size() + checksums * kChecksumBytes
                                    : decoded_size(filter, stored));
    undo_filter(filter, stored, stage);
    stored = stage;
  }
  undo_filter(*applied.front(), stored, decoded);
}

}  // namespace ringfold
