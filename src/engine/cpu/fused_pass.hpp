// From stored frames to sums, up to kLanes frames at a time, without a frame ever being whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "engine/cpu/kept_pixels.hpp"
#include "engine/cpu/lane_feed.hpp"
#include "engine/cpu/lane_sums.hpp"
#include "engine/cpu/scatter_sums.hpp"
#include "engine/engine.hpp"

namespace ringfold::cpu {

/// Says for which frames of a batch the work is complete.
struct FusedFrames {
  FrameBits in_patterns;
  FrameBits in_stack;
};

class FusedPass {
 public:
  FusedPass(const Reduction& reduction, const FusedLayout& layout, const Kernels& kernels,
            StackSums& stack, StageClock& clock);

  /// The `chosen` frames have a stream. What is done with each depends on that frame alone.
  FusedFrames run(Batch& batch, FrameBits chosen, SumsBuffer& sums);

 private:
  /// At most one of these is set. A pattern with neither has all its pixels kept.
  struct PatternSums {
    std::optional<LaneSums> additive;
    std::optional<ScatterSums> scatter;
  };

  /// Returns the sound frames that need wide tiles.
  FrameBits integrate(Batch& batch, FrameBits chosen, LaneFeed& feed, bool is_wide,
                      SumsBuffer& sums, FusedFrames& done);
  void sweep(LaneFeed& feed, TileValues values, bool with_stack);
  void add_tile(std::size_t tile, TileValues values);
  [[nodiscard]] FrameBits busy_lanes() const;
  /// Returns the lanes whose sums are right.
  FrameBits collect(SumsBuffer& sums);

  const Reduction& reduction_;
  const FusedLayout& layout_;
  const Kernels& kernels_;
  StackSums& stack_;
  StageClock& clock_;

  Lanes lanes_;
  std::unique_ptr<LaneFeed> plane_feed_;
  std::unique_ptr<LaneFeed> pixel_feed_;
  Buffer<std::uint16_t> tile_words_;
  std::vector<PatternSums> patterns_;
  KeptPixels kept_;
  /// These wait until it is known that no frame is damaged. They are empty without stack_stats.
  Buffer<TileTotals> totals_;
};

}  // namespace ringfold::cpu
