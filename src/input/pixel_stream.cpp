#include "input/pixel_stream.hpp"

#include <algorithm>
#include <utility>

#include "codec/bit_planes.hpp"

namespace ringfold {
namespace {

class ViewStream final : public PixelStream {
 public:
  explicit ViewStream(ByteView pixels) : pixels_(pixels) {}

 private:
  ByteView next_piece() override { return pixels_; }

  ByteView pixels_;
};

class ShuffledStream final : public PixelStream {
 public:
  ShuffledStream(ByteView planes, std::size_t element_bytes)
      : planes_(planes), element_bytes_(element_bytes) {}

 private:
  /// The pieces of all lanes stay in L2, and each takes whole pages of the planes.
  static constexpr std::size_t kPieceBytes = std::size_t{32} << 10;

  ByteView next_piece() override {
    pixels_.resize(std::min(kPieceBytes, planes_.size() - given_bytes_));
    unshuffle_some_bytes(planes_, element_bytes_, given_bytes_ / element_bytes_, pixels_);
    given_bytes_ += pixels_.size();
    return pixels_;
  }

  ByteView planes_;
  std::size_t element_bytes_;
  std::size_t given_bytes_ = 0;
  Bytes pixels_;
};

/// Fresh memory for each frame would cost a page fault every 4 KiB.
thread_local Bytes spare_frame;

class MemoryStream final : public PixelStream {
 public:
  MemoryStream(std::size_t frame_bytes, const std::function<void(ByteSpan)>& load)
      : pixels_(std::exchange(spare_frame, {})) {
    pixels_.resize(frame_bytes);
    load(pixels_);
  }
  MemoryStream(const MemoryStream&) = delete;
  MemoryStream& operator=(const MemoryStream&) = delete;
  ~MemoryStream() override { spare_frame = std::move(pixels_); }

 private:
  ByteView next_piece() override { return pixels_; }

  Bytes pixels_;
};

}  // namespace

ByteView PixelStream::take_some(std::size_t bytes) {
  if (piece_.empty()) piece_ = next_piece();
  const ByteView taken = piece_.first(std::min(bytes, piece_.size()));
  piece_ = piece_.subspan(taken.size());
  return taken;
}

ByteView PixelStream::take(std::size_t bytes) {
  ByteView some = take_some(bytes);
  if (some.size() == bytes) return some;
  joined_.resize(bytes);
  for (ByteSpan rest = joined_;; some = take_some(rest.size())) {
    std::ranges::copy(some, rest.begin());
    rest = rest.subspan(some.size());
    if (rest.empty()) return joined_;
  }
}

std::unique_ptr<PixelStream> stream_over(ByteView pixels) {
  return std::make_unique<ViewStream>(pixels);
}

std::unique_ptr<PixelStream> stream_over_shuffled(ByteView planes, std::size_t element_bytes) {
  return std::make_unique<ShuffledStream>(planes, element_bytes);
}

std::unique_ptr<PixelStream> stream_from_memory(std::size_t frame_bytes,
                                                const std::function<void(ByteSpan)>& load) {
  return std::make_unique<MemoryStream>(frame_bytes, load);
}

void load_from_stream(const OpenPixels& open, ByteSpan pixels) {
  StageClock unheeded;
  const std::unique_ptr<PixelStream> stream = open(pixels.size(), unheeded);
  while (!pixels.empty()) {
    const ByteView some = stream->take_some(pixels.size());
    std::ranges::copy(some, pixels.begin());
    pixels = pixels.subspan(some.size());
  }
}

}  // namespace ringfold
