#include <algorithm>
#include <array>

#include "engine/cpu/lane_feed.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold::cpu {
namespace {

class PixelFeed final : public LaneFeed {
 public:
  explicit PixelFeed(const FeedContext& context) : context_(context) {}

  void open(PixelType type, const AnyPixelRule& rule) override {
    rule_ = rule;
    element_bytes_ = pixel_bytes(type);
    ordinary_ = ordinary_counts(rule, context_.layout);
    staged_.assign(kLanes * kStagedLaneBytes, 0);
    for (std::size_t i = 0; i < kLanes; ++i) {
      Lane& lane = context_.lanes[i];
      lane.attempt([&] {
        streams_[i] =
            open_pixels(*lane.frame, context_.layout.pixels * element_bytes_, context_.clock);
      });
    }
  }

  bool fill(const TileRequest& tile) override {
    static_assert(kPlainStripPixels * sizeof(float) <= kStripBytes);
    const std::size_t end = std::min(tile.first_pixel + kTilePixels, context_.layout.pixels);
    const std::size_t pixel_words = tile.values.pixel_words();
    for (std::size_t first = tile.first_pixel; first < end; first += kPlainStripPixels) {
      const std::size_t count = std::min(kPlainStripPixels, end - first);
      for (std::size_t i = 0; i < kLanes; ++i)
        context_.lanes[i].attempt([&] { stage(i, tile, first, count); });
      context_.kernels.transpose_rows(staged_.data(),
                                      round_up(count, kWordPixels) * pixel_words / kLanes,
                                      tile.values.words + (first - tile.first_pixel) * pixel_words);
    }
    return true;
  }

  void close() override { streams_ = {}; }

 private:
  void stage(std::size_t number, const TileRequest& tile, std::size_t first, std::size_t count) {
    const FusedLayout& layout = context_.layout;
    Lane& lane = context_.lanes[number];
    const std::uint8_t* pixels = streams_[number]->take(count * element_bytes_).data();
    std::uint8_t* row = staged_.data() + number * kStagedLaneBytes;
    if (tile.values.is_wide) {
      lane.suspects |=
          context_.kernels.convert_pixels({pixels, first, count, rule_, layout.binned.data()},
                                          reinterpret_cast<float*>(row), lane.invalid_pixels);
      return;
    }
    std::array<std::uint64_t, kPlainStripPixels / kWordPixels> exceptions{};
    if (!context_.kernels.convert_counts({pixels, first, count, rule_, layout.unmasked.data()},
                                         ordinary_, reinterpret_cast<std::uint16_t*>(row),
                                         exceptions.data()))
      return;
    std::visit(
        [&]<class T>(const PixelRule<T>& rule) {
          for (std::size_t at = 0; at < count; at += kWordPixels) {
            if (exceptions[at / kWordPixels] == 0) continue;
            const T* own = reinterpret_cast<const T*>(pixels) + at;
            lane.sort_out(tile.word(layout, first + at), exceptions[at / kWordPixels], rule,
                          [own](std::size_t bit) { return own[bit]; });
          }
        },
        rule_);
  }

  FeedContext context_;
  AnyPixelRule rule_;
  std::size_t element_bytes_ = 0;
  ValueRange<std::uint32_t> ordinary_{};
  std::array<std::unique_ptr<PixelStream>, kLanes> streams_;
  /// This holds a strip of each lane.
  Bytes staged_;
};

}  // namespace

std::unique_ptr<LaneFeed> make_pixel_feed(const FeedContext& context) {
  return std::make_unique<PixelFeed>(context);
}

}  // namespace ringfold::cpu
