#include <lz4.h>
#include <lz4hc.h>

#include "codec/bit_planes.hpp"
#include "codec/bitshuffle.hpp"
#include "codec/byte_order.hpp"
#include "codec/damaged_data.hpp"
#include "codec/differences.hpp"
#include "codec/lz4.hpp"
#include "codec/lz4_pieces.hpp"
#include "engine/cpu/kernels.hpp"
#include "engine/gpu/block_walker.hpp"
#include "support.hpp"

namespace ringfold::test {
namespace {

Bytes compress(const Bytes& bytes, bool thorough) {
  const auto size = static_cast<int>(bytes.size());
  const int room = LZ4_compressBound(size);
  Bytes block(static_cast<std::size_t>(room));
  const auto* from = reinterpret_cast<const char*>(bytes.data());
  auto* to = reinterpret_cast<char*>(block.data());
  block.resize(static_cast<std::size_t>(thorough ? LZ4_compress_HC(from, to, size, room, 9)
                                                 : LZ4_compress_default(from, to, size, room)));
  return block;
}

struct Decoded {
  Bytes planes;
  std::size_t written_bytes = 0;
};

/// The buffers end where the promised slack does, so that a sanitizer sees any step beyond it.
Decoded decode_planes(const cpu::Kernels& kernels, const Bytes& block, std::size_t decoded_bytes,
                      std::size_t plane_bytes) {
  Bytes input(block.size() + lz4::kSlackBytes, 0xFF);
  std::ranges::copy(block, input.begin());
  Bytes planes(decoded_bytes + lz4::kSlackBytes, 0xEE);
  const std::size_t written =
      kernels.decode_lz4({input.data(), block.size()}, {planes.data(), decoded_bytes}, plane_bytes);
  planes.resize(written == 0 ? 0 : decoded_bytes);
  if (written > 0) lz4::repeat_last_plane(planes, written, plane_bytes);
  return {std::move(planes), written};
}

std::optional<Bytes> decode_wide(const cpu::Kernels& kernels, const Bytes& block,
                                 std::size_t decoded_bytes) {
  const Decoded decoded = decode_planes(kernels, block, decoded_bytes, decoded_bytes);
  return decoded.written_bytes == 0 ? std::nullopt : std::optional(decoded.planes);
}

/// From some byte on, they repeat with a period that may or may not fit a plane.
Bytes planes_with_repeats(Random& random, std::size_t planes, std::size_t plane_bytes) {
  Bytes bytes = compressible_bytes(random, planes * plane_bytes);
  const auto period = random.pick<std::size_t>({1, 2, 3, 4, 64, plane_bytes, 2 * plane_bytes});
  for (std::size_t at = random.between(0, bytes.size()) + period; at < bytes.size(); ++at)
    bytes[at] = bytes[at - period];
  return bytes;
}

TEST(WideLz4, DecodesWhatLiblz4Encodes) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    const Bytes bytes =
        compressible_bytes(random, random.between(1, random.pick<std::size_t>({30, 9000, 90000})));
    const Bytes block = compress(bytes, seed % 4 == 0);
    for (const cpu::Kernels* kernels : cpu::available_kernels()) {
      ASSERT_TRUE(decode_wide(*kernels, block, bytes.size()) == bytes)
          << kernels->name() << ", seed " << seed;
      ASSERT_FALSE(decode_wide(*kernels, block, bytes.size() + 1))
          << kernels->name() << ", seed " << seed;
      ASSERT_FALSE(decode_wide(*kernels, block, bytes.size() - 1))
          << kernels->name() << ", seed " << seed;
    }
  }
}

TEST(WideLz4, AcceptsADamagedBlockOnlyAsLiblz4ReadsIt) {
  std::size_t accepted = 0;
  std::size_t refused = 0;
  for (std::uint64_t seed = 0; seed < 20000; ++seed) {
    Random random(seed);
    const std::size_t size = random.between(1, random.pick<std::size_t>({40, 400, 4000}));
    Bytes block = compress(compressible_bytes(random, size), false);
    for (std::size_t i = random.between(1, 3); i > 0 && !block.empty(); --i) damage(random, block);
    Bytes due(size);
    const bool valid = decode_lz4_block(block, due);
    for (const cpu::Kernels* kernels : cpu::available_kernels()) {
      const std::optional<Bytes> decoded = decode_wide(*kernels, block, size);
      ++(decoded ? accepted : refused);
      ASSERT_TRUE(!decoded || (valid && *decoded == due)) << kernels->name() << ", seed " << seed;
    }
  }
  EXPECT_GT(accepted, 1000);
  EXPECT_GT(refused, 1000);
}

TEST(WideLz4, LeavesOutOnlyPlanesThatRepeat) {
  std::size_t shortened = 0;
  for (std::uint64_t seed = 0; seed < 6000; ++seed) {
    Random random(seed);
    const auto plane_bytes = random.pick<std::size_t>({1, 4, 5, 6, 64, 255, 256, 512});
    Bytes bytes = planes_with_repeats(random, random.pick<std::size_t>({8, 16, 32}), plane_bytes);
    // A block's last literals are the only place where such a pixel shows.
    if (random.chance(0.3)) bytes[bytes.size() - random.between(1, 8)] ^= 0x10;
    const Bytes block = compress(bytes, seed % 4 == 0);
    for (const cpu::Kernels* kernels : cpu::available_kernels()) {
      const Decoded decoded = decode_planes(*kernels, block, bytes.size(), plane_bytes);
      ASSERT_TRUE(decoded.planes == bytes) << kernels->name() << ", seed " << seed;
      ASSERT_EQ(decoded.written_bytes % plane_bytes, 0);
      shortened += decoded.written_bytes < bytes.size() ? 1 : 0;
    }
  }
  EXPECT_GT(shortened, 500 * cpu::available_kernels().size());
}

TEST(WideLz4, AcceptsDamagedRepeatsOnlyAsLiblz4ReadsThem) {
  constexpr std::size_t kPlaneBytes = 64;
  std::size_t shortened = 0;
  for (std::uint64_t seed = 0; seed < 20000; ++seed) {
    Random random(seed);
    Bytes due = planes_with_repeats(random, 16, kPlaneBytes);
    Bytes block = compress(due, false);
    block[block.size() - random.between(1, std::min<std::size_t>(block.size(), 16))] ^=
        static_cast<std::uint8_t>(1 << random.between(0, 7));
    const bool valid = decode_lz4_block(block, due);
    for (const cpu::Kernels* kernels : cpu::available_kernels()) {
      const Decoded decoded = decode_planes(*kernels, block, due.size(), kPlaneBytes);
      if (decoded.written_bytes == 0) continue;
      ASSERT_TRUE(valid && decoded.planes == due) << kernels->name() << ", seed " << seed;
      shortened += decoded.written_bytes < due.size() ? 1 : 0;
    }
  }
  EXPECT_GT(shortened, 100);
}

/// Cuts both the block and the room for its bytes at random places.
std::optional<Bytes> decode_in_pieces(Random& random, ByteView block, std::size_t size) {
  Bytes decoded(size);
  Lz4Pieces pieces(block.size(), size);
  const auto longest = random.pick<std::size_t>({3, 200, 100'000});
  for (ByteSpan rest = decoded; !rest.empty();) {
    ByteView packed = block.last(pieces.unread_bytes());
    packed = packed.first(std::min<std::size_t>(packed.size(), random.between(1, longest)));
    ByteSpan room = rest.first(std::min<std::size_t>(rest.size(), random.between(1, longest)));
    if (!pieces.decode(packed, room)) return std::nullopt;
    rest = rest.subspan(static_cast<std::size_t>(room.data() - rest.data()));
  }
  return pieces.has_ended() ? std::optional(decoded) : std::nullopt;
}

TEST(Lz4Pieces, DecodeWhatLiblz4EncodesAndAcceptDamageOnlyAsItDoes) {
  std::size_t refused = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    const std::size_t size = random.between(1, random.pick<std::size_t>({40, 4000, 4000, 150'000}));
    Bytes bytes = compressible_bytes(random, size);
    Bytes block = compress(bytes, false);
    ASSERT_TRUE(decode_in_pieces(random, block, size) == bytes) << "seed " << seed;
    ASSERT_FALSE(decode_in_pieces(random, block, size + 1)) << "seed " << seed;
    damage(random, block);
    const std::optional<Bytes> decoded = decode_in_pieces(random, block, size);
    ASSERT_TRUE(!decoded || (decode_lz4_block(block, bytes) && *decoded == bytes))
        << "seed " << seed;
    refused += decoded ? 0 : 1;
  }
  EXPECT_GT(refused, 200);
}

void expect_bits_where_the_format_says(std::size_t count) {
  Random random(0);
  for (const std::size_t element_bytes : {1U, 2U, 3U, 4U, 8U, 10U}) {
    Bytes elements(count * element_bytes);
    for (std::uint8_t& byte : elements) byte = static_cast<std::uint8_t>(random.bits());
    Bytes planes(elements.size());
    shuffle_bits(elements, element_bytes, planes);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t plane = 0; plane < 8 * element_bytes; ++plane) {
        ASSERT_EQ(planes[plane * count / 8 + i / 8] >> i % 8 & 1,
                  elements[i * element_bytes + plane / 8] >> plane % 8 & 1);
      }
    }
    Bytes restored(elements.size());
    unshuffle_bits(planes, element_bytes, restored);
    EXPECT_EQ(restored, elements);
  }
}

TEST(BitPlanes, HoldEachBitWhereTheFormatSays) {
  // Two whole vectors of each plane, and a rest.
  expect_bits_where_the_format_says(328);
  // This block is large enough to be prefetched.
  expect_bits_where_the_format_says(65'536 + 328);
}

/// Each narrower width comes first, with its lowest value.
void append_difference(Bytes& coded, std::int64_t difference, std::size_t width_bytes) {
  for (std::size_t width = 1; width < width_bytes; width *= 2) {
    coded.insert(coded.end(), width - 1, 0);
    coded.push_back(0x80);
  }
  for (std::size_t byte = 0; byte < width_bytes; ++byte)
    coded.push_back(static_cast<std::uint8_t>(difference >> 8 * byte));
}

template <class T>
void check_differences(Random& random) {
  const auto before = static_cast<T>(random.bits());
  const auto one_long_in = random.pick<std::size_t>({1, 3, 20, 1000});
  std::vector<T> due(random.between(1, 200));
  Bytes coded;
  T value = before;
  for (T& pixel : due) {
    const std::size_t width =
        random.bits() % one_long_in == 0 ? random.pick<std::size_t>({2, 4, 8}) : 1;
    const std::int64_t drawn = static_cast<std::int64_t>(random.bits()) >> (64 - 8 * width);
    const std::int64_t difference = drawn == INT64_MIN >> (64 - 8 * width) ? -(drawn + 1) : drawn;
    append_difference(coded, difference, width);
    pixel = value += static_cast<T>(difference);
  }
  std::vector<T> pixels(due.size());
  ByteView cut_short(coded.data(), coded.size() - 1);
  EXPECT_THROW(add_differences(cut_short, before, pixels), DamagedData);
  const std::size_t spare_bytes = random.between(0, 40);
  coded.insert(coded.end(), spare_bytes, 1);
  ByteView rest = coded;
  add_differences(rest, before, pixels);
  EXPECT_EQ(pixels, due);
  EXPECT_EQ(rest.size(), spare_bytes);
}

TEST(Differences, AddUpInEveryWidthAndWrapRound) {
  for (std::uint64_t seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    Random random(seed);
    check_differences<std::uint32_t>(random);
    check_differences<std::uint64_t>(random);
  }
}

TEST(Bitshuffle, ABlockSizeOfZeroMeansTheDefault) {
  Random random(0);
  const Bytes elements = compressible_bytes(random, std::size_t{4} * 5003);
  Bytes chunk = encode_bitshuffle_lz4(elements, 4);
  ASSERT_EQ(load_big_endian<std::uint32_t>(&chunk[8]), 8192);
  store_big_endian<std::uint32_t>(0, &chunk[8]);
  Bytes decoded(elements.size());
  decode_bitshuffle(chunk, BlockCodec::lz4, 4, 0, decoded);
  EXPECT_EQ(decoded, elements);
}

TEST(BlockWalker, FindsTheSameBlocksWhereverThePiecesEnd) {
  Random random(0);
  constexpr std::size_t kElements = 1003;
  const Bytes chunk = encode_bitshuffle_lz4(compressible_bytes(random, 2 * kElements), 2, 64);
  std::vector<std::uint32_t> due{kChunkHeaderBytes};
  for (int block = 0; block < 16; ++block)
    due.push_back(due.back() + 4 + load_big_endian<std::uint32_t>(&chunk[due.back()]));
  ASSERT_EQ(due.back() + 3 * 2, chunk.size());

  for (const std::size_t piece_bytes : {1U, 2U, 3U, 5U, 16U, 100U, 100000U}) {
    std::vector<std::uint32_t> offsets;
    gpu::BlockWalker walker(chunk.size(), 2, kElements, offsets);
    for (std::size_t at = 0; at < chunk.size(); at += piece_bytes) {
      walker.feed(ByteView(chunk).subspan(at, std::min(piece_bytes, chunk.size() - at)));
    }
    EXPECT_EQ(offsets, due) << "pieces of " << piece_bytes;
  }
}

}  // namespace
}  // namespace ringfold::test
