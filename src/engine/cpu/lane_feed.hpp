// Fills the lanes of a sweep from their frames, a tile at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "engine/cpu/fused_layout.hpp"
#include "engine/cpu/kernels.hpp"
#include "engine/cpu/lanes.hpp"
#include "platform/stage_clock.hpp"

namespace ringfold::cpu {

/// All of this outlives a feed.
struct FeedContext {
  const FusedLayout& layout;
  const Kernels& kernels;
  StageClock& clock;
  Lanes& lanes;
};

struct TileRequest {
  std::size_t first_pixel;
  TileValues values;
  /// This is PixelWord::absent for the whole tile, or null without the stack's sums.
  std::uint8_t* absent;

  [[nodiscard]] PixelWord word(const FusedLayout& layout, std::size_t first) const {
    return {first, layout.binned[first / kWordPixels],
            absent != nullptr ? absent + (first - first_pixel) : nullptr};
  }
};

class LaneFeed {
 public:
  virtual ~LaneFeed() = default;

  /// Begins to read the frames of the busy lanes.
  virtual void open(PixelType type, const AnyPixelRule& rule) = 0;
  /// Returns false if every value is 0, and has then written none.
  virtual bool fill(const TileRequest& tile) = 0;
  /// Lets go of the frames' files.
  virtual void close() = 0;
};

/// Takes counts that are a BitshuffleChunk into narrow tiles, by way of their bit planes.
std::unique_ptr<LaneFeed> make_plane_feed(const FeedContext& context);

/// Takes any frame that has a stream. Only counts go into narrow tiles.
std::unique_ptr<LaneFeed> make_pixel_feed(const FeedContext& context);

/// Returns the lowest stretch of values that are valid, plausible and fit in a narrow tile.
ValueRange<std::uint32_t> ordinary_counts(const AnyPixelRule& rule, const FusedLayout& layout);

}  // namespace ringfold::cpu
