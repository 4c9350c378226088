// From compressed chunks to sums, up to kLanes frames at a time, without a frame ever being whole.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/cpu/fused_layout.hpp"
#include "engine/cpu/kernels.hpp"
#include "engine/cpu/lane_sums.hpp"
#include "engine/cpu/strip_reader.hpp"
#include "engine/engine.hpp"

namespace ringfold::cpu {

class FusedPass {
 public:
  FusedPass(const Reduction& reduction, const FusedLayout& layout, const Kernels& kernels,
            StackSums& stack, StageClock& clock);

  /// Integrates those frames of the batch that are a BitshuffleChunk. Frame i takes lane i.
  void run(Batch& batch, SumsBuffer& sums);

 private:
  struct Lane {
    /// Null while the lane is idle.
    Frame* frame = nullptr;
    StripReader reader;
    /// The lane's staged planes from this one up are all 0.
    std::size_t staged_planes = 0;
    std::vector<std::uint32_t> invalid_pixels;
    std::uint32_t suspects = 0;
  };

  void begin(Batch& batch);
  [[nodiscard]] std::size_t busy_lanes() const;
  template <class T>
  void sweep(const PixelRule<T>& rule);
  template <class T>
  void stage(std::size_t lane, StripInput& strip, std::size_t first_pixel,
             const PixelRule<T>& rule);
  template <class T>
  void add_exceptions(std::size_t lane, std::size_t first_pixel, const PixelRule<T>& rule);
  template <class Step>
  void attempt(Lane& lane, Step step);
  /// Returns whether the pixel is in any bin.
  bool add_count(std::size_t lane, std::size_t pixel, double count);
  void collect(SumsBuffer& sums);

  const Reduction& reduction_;
  const FusedLayout& layout_;
  const Kernels& kernels_;
  StackSums& stack_;
  StageClock& clock_;

  std::array<Lane, kLanes> lanes_;
  /// One strip, shared by the lanes so that it stays in L1.
  Bytes planes_;
  Bytes exceptions_;
  Bytes staged_;
  /// One tile, as [pixel][lane].
  Buffer<std::uint16_t> counts_;
  std::vector<LaneSums> patterns_;
  /// Empty without Reduction::stack_stats.
  BatchTotals totals_;
};

}  // namespace ringfold::cpu
