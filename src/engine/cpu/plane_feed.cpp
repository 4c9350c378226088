#include <algorithm>
#include <array>
#include <cstring>

#include "codec/bit_planes.hpp"
#include "codec/byte_order.hpp"
#include "codec/lz4.hpp"
#include "engine/cpu/lane_feed.hpp"
#include "engine/cpu/strip_reader.hpp"
#include "platform/limits.hpp"

namespace ringfold::cpu {
namespace {

class PlaneFeed final : public LaneFeed {
 public:
  explicit PlaneFeed(const FeedContext& context)
      : context_(context),
        planes_(kStripBytes + lz4::kSlackBytes, 0),
        exceptions_(kStripBytes / 8),
        faint_planes_(kStripBytes) {}

  void open(PixelType type, const AnyPixelRule& rule) override {
    rule_ = rule;
    strip_ = {planes_.data(), 0, pixel_bytes(type), nullptr,
              ordinary_counts(rule, context_.layout)};
    plane_bytes_ = kStripBytes / strip_.element_bytes / 8;
    staged_.assign(kLanes * kStagedLaneBytes, 0);
    for (std::size_t i = 0; i < kLanes; ++i) {
      Lane& lane = context_.lanes[i];
      sources_[i].staged_planes = 0;
      sources_[i].is_faint = context_.layout.is_additive;
      lane.attempt([&] {
        sources_[i].reader.open(std::get<BitshuffleChunk>(lane.frame->content).stored,
                                strip_.element_bytes, context_.layout.pixels, context_.kernels,
                                context_.clock);
      });
    }
  }

  bool fill(const TileRequest& tile) override {
    const std::size_t end = std::min(tile.first_pixel + kTilePixels, context_.layout.pixels);
    bool is_lit = false;
    for (std::size_t first = tile.first_pixel; first < end; first += 8 * plane_bytes_) {
      strip_.unmasked =
          reinterpret_cast<const std::uint8_t*>(&context_.layout.unmasked[first / kWordPixels]);
      std::size_t planes = 0;
      for (std::size_t i = 0; i < kLanes; ++i) {
        context_.lanes[i].attempt([&] {
          stage(i, tile, first);
          planes = std::max(planes, sources_[i].staged_planes);
        });
      }
      std::uint16_t* words = tile.values.words + (first - tile.first_pixel) * kLanes;
      if (planes > 0 && !is_lit) std::fill(tile.values.words, words, 0);
      is_lit |= planes > 0;
      if (is_lit) context_.kernels.transpose_strip(staged_.data(), plane_bytes_, planes, words);
    }
    return is_lit;
  }

  void close() override {
    for (Source& source : sources_) source.reader.close();
  }

 private:
  struct Source {
    /// A chunk that has to come from storage is asked for in one read.
    StripReader reader{ChunkWindow({kPlaneWindowBytes, limits::kChunkBytes})};
    /// The lane's staged planes from this one up are all 0.
    std::size_t staged_planes = 0;
    /// Its counts are listed, and its tiles stay 0, until they prove too many. That depends on no
    /// other frame, and so neither do its bits.
    bool is_faint = false;
  };

  void stage(std::size_t number, const TileRequest& tile, std::size_t first_pixel) {
    const Kernels& kernels = context_.kernels;
    Source& source = sources_[number];
    Lane& lane = context_.lanes[number];
    strip_.written_planes = source.reader.read_strip(planes_.data()) / plane_bytes_;
    std::uint8_t* staged = staged_.data() + number * kStagedLaneBytes;
    StagedStrip result = kernels.stage_strip(
        strip_, source.is_faint ? faint_planes_.data() : staged, exceptions_.data());
    if (source.is_faint) {
      const std::size_t pixels = 8 * plane_bytes_;
      const std::size_t room = kFaintShare.most(first_pixel + pixels, context_.layout.pixels) -
                               (lane.apart.size() - lane.unfitting);
      source.is_faint =
          kernels.list_counts({faint_planes_.data(), result.planes * plane_bytes_}, plane_bytes_,
                              first_pixel, std::min(room, pixels / kPixelsPerBright), lane.apart);
      if (source.is_faint) result.planes = 0;
      std::memcpy(staged, faint_planes_.data(), result.planes * plane_bytes_);
    }
    if (result.planes < source.staged_planes) {
      std::memset(staged + result.planes * plane_bytes_, 0,
                  (source.staged_planes - result.planes) * plane_bytes_);
    }
    source.staged_planes = result.planes;
    if (result.has_exceptions)
      std::visit([&](const auto& rule) { sort_out(lane, tile, first_pixel, rule); }, rule_);
  }

  template <class T>
  void sort_out(Lane& lane, const TileRequest& tile, std::size_t first_pixel,
                const PixelRule<T>& rule) {
    if constexpr (std::is_integral_v<T> && sizeof(T) <= 4) {
      constexpr std::size_t kPlaneBytes = kStripBytes / sizeof(T) / 8;
      for (std::size_t at = 0; at < kPlaneBytes; at += sizeof(std::uint64_t)) {
        const auto marked = load_little_endian<std::uint64_t>(&exceptions_[at]);
        if (marked == 0) continue;
        const PixelWord word = tile.word(context_.layout, first_pixel + 8 * at);
        // Most are the marker that has every bit set, and need not be picked out of the planes.
        std::uint64_t markers = rule.valid(static_cast<T>(-1)) ? 0 : marked;
        for (std::size_t plane = 0; plane < strip_.written_planes; ++plane)
          markers &= load_little_endian<std::uint64_t>(&planes_[plane * kPlaneBytes + at]);
        lane.drop(word, markers);
        if (marked == markers) continue;

        lz4::repeat_last_plane({planes_.data(), kStripBytes}, strip_.written_planes * kPlaneBytes,
                               kPlaneBytes);
        strip_.written_planes = 8 * sizeof(T);
        std::array<std::uint64_t, sizeof(T)> bytes{};
        std::size_t gathered_column = kPlaneBytes;
        lane.sort_out(word, marked & ~markers, rule, [&](std::size_t bit) {
          if (at + bit / 8 != gathered_column) {
            gathered_column = at + bit / 8;
            for (std::size_t b = 0; b < sizeof(T); ++b)
              bytes[b] = gather_element_bytes(planes_.data(), kPlaneBytes, gathered_column, b);
          }
          std::uint64_t bits = 0;
          for (std::size_t b = 0; b < sizeof(T); ++b)
            bits |= (bytes[b] >> (8 * (bit % 8)) & 0xFF) << (8 * b);
          return static_cast<T>(bits);
        });
      }
    }
  }

  FeedContext context_;
  AnyPixelRule rule_;
  StripInput strip_{};
  std::size_t plane_bytes_ = 0;
  std::array<Source, kLanes> sources_;
  /// These three hold one strip, and are shared by the lanes so that they stay in L1.
  Bytes planes_;
  Bytes exceptions_;
  Bytes faint_planes_;
  Bytes staged_;
};

}  // namespace

std::unique_ptr<LaneFeed> make_plane_feed(const FeedContext& context) {
  return std::make_unique<PlaneFeed>(context);
}

}  // namespace ringfold::cpu
