// The CUDA encoder, on a GPU or on the emulator. liblz4's safe decoder is the judge.
#include "engine/cuda/cuda_encoder.hpp"

#include <algorithm>
#include <cstring>

#include "codec/bitshuffle.hpp"
#include "codec/byte_order.hpp"
#include "codec/lz4.hpp"
#include "engine/cuda/cuda_backend.hpp"
#include "support.hpp"

namespace ringfold::test {
namespace {

class CudaEncoder : public testing::Test {
 protected:
  void SetUp() override {
    const cuda::Survey survey = cuda::survey_devices();
    if (survey.devices.empty()) GTEST_SKIP() << survey.obstacle;
  }
};

std::vector<Bytes> encode(ChunkEncoder& encoder, const std::vector<Bytes>& frames) {
  for (std::size_t i = 0; i < frames.size(); ++i)
    std::ranges::copy(frames[i], encoder.pixels(i).begin());
  return encoder.encode(frames.size());
}

Bytes encode(const Bytes& frame, std::size_t element_bytes) {
  return encode(*cuda::make_encoder(0, {element_bytes, frame.size() / element_bytes, 1}), {frame})
      .front();
}

/// liblz4 lets some blocks pass that break the rules for their end, and other decoders do not.
void expect_proper_end(ByteView block, std::size_t decoded_bytes) {
  std::size_t next = 0;
  const auto whole_length = [&](std::size_t length) {
    for (bool more = length == lz4::kLongLength; more; more = block[next++] == 255)
      length += block[next];
    return length;
  };
  for (std::size_t written = 0;;) {
    const unsigned token = block[next++];
    const std::size_t literals = whole_length(token >> 4);
    next += literals;
    written += literals;
    if (next == block.size()) return;
    ASSERT_LE(written + lz4::kLastMatchStart, decoded_bytes);
    ASSERT_NE(block[next] | block[next + 1], 0);
    next += 2;
    written += whole_length(token & 0xF) + lz4::kShortestMatch;
    ASSERT_LE(written + lz4::kLastLiterals, decoded_bytes);
  }
}

void expect_chunk_of(const Bytes& chunk, const Bytes& frame, std::size_t element_bytes) {
  Bytes decoded(frame.size());
  decode_bitshuffle(chunk, BlockCodec::lz4, element_bytes, 0, decoded);
  ASSERT_TRUE(decoded == frame);
  const BlockLayout layout =
      parse_chunk_header(chunk.data(), element_bytes, frame.size() / element_bytes);
  ByteView rest = ByteView(chunk).subspan(kChunkHeaderBytes);
  for (std::size_t block = 0; block < layout.blocks(); ++block) {
    const auto length =
        load_big_endian<std::uint32_t>(take_block_bytes(rest, kBlockLengthBytes, block).data());
    expect_proper_end(take_block_bytes(rest, length, block),
                      layout.elements_in(block) * element_bytes);
  }
  EXPECT_EQ(rest.size(), layout.leftover_bytes());
}

/// The frame whose bit planes are these bytes.
Bytes frame_with_planes(const Bytes& planes, std::size_t element_bytes) {
  Bytes frame(planes.size());
  decode_bitshuffle(planes, BlockCodec::none, element_bytes, 0, frame);
  return frame;
}

TEST_F(CudaEncoder, GivesValidChunksWhateverTheirNeighbours) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const std::size_t element_bytes = std::size_t{1} << seed % 4;
    const std::size_t elements =
        random.between(1, random.pick<std::size_t>({64, 900, 20000}) / element_bytes);
    std::vector<Bytes> frames(random.between(1, 3));
    for (Bytes& frame : frames)
      frame =
          frame_with_planes(compressible_bytes(random, elements * element_bytes), element_bytes);
    const auto encoder = cuda::make_encoder(0, {element_bytes, elements, 3});
    const std::vector<Bytes> chunks = encode(*encoder, frames);
    ASSERT_EQ(chunks.size(), frames.size());
    for (std::size_t i = 0; i < frames.size(); ++i)
      expect_chunk_of(chunks[i], frames[i], element_bytes);
    EXPECT_TRUE(encode(*encoder, {frames.back()}).front() == chunks.back());
    EXPECT_TRUE(encoder->encode(0).empty());
  }
}

TEST_F(CudaEncoder, KeepsTheRulesForABlocksEnd) {
  for (const std::size_t size : {8U, 16U, 24U, 48U}) {
    // A frame for each place at which noise gives way to a run. That is also more than 32 blocks.
    std::vector<Bytes> frames;
    for (std::size_t noise = 0; noise <= size; ++noise) {
      Bytes planes(size, 0);
      for (std::size_t i = 0; i < noise; ++i) planes[i] = static_cast<std::uint8_t>(i + 1);
      frames.push_back(frame_with_planes(planes, 1));
    }
    const std::vector<Bytes> chunks =
        encode(*cuda::make_encoder(0, {1, size, frames.size()}), frames);
    for (std::size_t i = 0; i < frames.size(); ++i) expect_chunk_of(chunks[i], frames[i], 1);
  }
}

TEST_F(CudaEncoder, WritesLengthsAroundEachExtraByte) {
  Random random(0);
  for (const std::size_t length :
       {13U, 14U, 15U, 18U, 19U, 20U, 268U, 269U, 270U, 273U, 274U, 275U, 8000U, 8192U}) {
    // That much noise, then a run that is as long, and noise again.
    Bytes planes(std::min(round_up(2 * length + 20, 8), kUsualBlockBytes));
    for (std::size_t i = 0; i < planes.size(); ++i)
      planes[i] = i / length == 1 ? 0 : static_cast<std::uint8_t>(random.between(1, 255));
    const Bytes frame = frame_with_planes(planes, 1);
    expect_chunk_of(encode(frame, 1), frame, 1);
  }
}

TEST_F(CudaEncoder, IsAtMostATenthLargerThanTheCpusOnCounts) {
  for (const std::size_t element_bytes : {2U, 4U}) {
    for (const double mean : {0.0, 0.001, 0.02, 0.5, 20.0, 1000.0}) {
      std::mt19937_64 engine(element_bytes);
      Bytes frame(4 * kUsualBlockBytes, 0);
      for (std::size_t at = 0; mean > 0 && at < frame.size(); at += element_bytes) {
        const std::uint32_t count = std::poisson_distribution<std::uint32_t>(mean)(engine);
        std::memcpy(&frame[at], &count, element_bytes);
      }
      const Bytes chunk = encode(frame, element_bytes);
      expect_chunk_of(chunk, frame, element_bytes);
      EXPECT_LE(10 * chunk.size(), 11 * encode_bitshuffle_lz4(frame, element_bytes).size())
          << element_bytes << " bytes, mean " << mean;
    }
  }
}

}  // namespace
}  // namespace ringfold::test
