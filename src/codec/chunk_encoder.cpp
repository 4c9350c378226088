#include "codec/chunk_encoder.hpp"

#include "codec/bitshuffle.hpp"

namespace ringfold {
namespace {

class CpuEncoder final : public ChunkEncoder {
 public:
  explicit CpuEncoder(const EncoderLayout& layout)
      : layout_(layout), pixels_(layout.most_frames * layout.frame_bytes()) {}

  ByteSpan pixels(std::size_t frame) override {
    return ByteSpan(pixels_).subspan(frame * layout_.frame_bytes(), layout_.frame_bytes());
  }

  std::vector<Bytes> encode(std::size_t frames) override {
    std::vector<Bytes> chunks(frames);
    for (std::size_t frame = 0; frame < frames; ++frame)
      chunks[frame] = encode_bitshuffle_lz4(pixels(frame), layout_.element_bytes);
    return chunks;
  }

 private:
  EncoderLayout layout_;
  Bytes pixels_;
};

}  // namespace

std::unique_ptr<ChunkEncoder> make_cpu_encoder(const EncoderLayout& layout) {
  return std::make_unique<CpuEncoder>(layout);
}

}  // namespace ringfold
