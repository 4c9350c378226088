// From compressed chunks to sums, up to kLanes frames at a time, without a frame ever being whole.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/cpu/bin_constants.hpp"
#include "engine/cpu/kernels.hpp"
#include "engine/cpu/strip_reader.hpp"
#include "engine/engine.hpp"

namespace ringfold::cpu {

class FusedPass {
 public:
  FusedPass(const Reduction& reduction, const TileLayout& tiles, const BinConstants& constants,
            const Kernels& kernels, StageClock& clock);

  /// Integrates those frames of the batch that are a BitshuffleChunk. Frame i takes lane i.
  void run(Batch& batch, SumsBuffer& sums);

 private:
  struct Lane {
    /// Null while the lane is idle.
    Frame* frame = nullptr;
    StripReader reader;
    /// The lane's staged planes from this one up are all 0.
    std::size_t staged_planes = 0;
    /// Per bin, what its invalid pixels would have added. Empty if there were none.
    std::vector<ConstantTerms> lost;
    std::uint32_t suspects = 0;
  };

  template <class T>
  void sweep();
  template <class T>
  void stage(std::size_t lane, const StripInput& strip, std::size_t first_pixel,
             const PixelRule<T>& rule);
  template <class T>
  void add_exceptions(std::size_t lane, std::size_t first_pixel, const PixelRule<T>& rule);
  template <class Step>
  void attempt(Lane& lane, Step step);
  void add_count(std::size_t lane, std::size_t pixel, double count);
  void drop_pixel(Lane& lane, std::size_t pixel);
  void collect(std::size_t lane, const BinSums<double>& sums) const;

  const Reduction& reduction_;
  const Plan& plan_;
  const TileLayout& tiles_;
  const BinConstants& constants_;
  const Kernels& kernels_;
  StageClock& clock_;

  std::array<Lane, kLanes> lanes_;
  /// One strip, shared by the lanes so that it stays in L1.
  Bytes planes_;
  Bytes exceptions_;
  Bytes staged_;
  /// One tile, as [pixel][lane].
  Buffer<std::uint16_t> counts_;
  /// [bin][lane]. Both lack their constants until the end.
  Buffer<double> signal_;
  Buffer<double> variance_;
};

}  // namespace ringfold::cpu
