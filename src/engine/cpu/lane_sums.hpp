// One additive pattern's sums for all lanes, while a fused pass sweeps over their frames.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/cpu/bin_constants.hpp"
#include "engine/cpu/kernels.hpp"
#include "engine/sums.hpp"

namespace ringfold::cpu {

class LaneSums {
 public:
  LaneSums(const Pattern& pattern, const TileLayout& tiles, const BinConstants& constants);

  void clear();
  void add_tile(const Kernels& kernels, std::size_t tile, const std::uint16_t* counts);
  /// For a valid pixel that its tile holds as 0. Returns whether the pixel is in any bin.
  bool add_count(std::size_t lane, std::size_t pixel, double count);

  /// Writes the sums that the lanes would have if all their pixels were valid.
  /// Empty sums leave a lane out.
  void collect(std::span<const BinSums<float>, kLanes> sums) const;
  /// Then rewrites the bins of one lane's invalid pixels.
  void leave_out(std::size_t lane, std::span<const std::uint32_t> pixels,
                 const BinSums<float>& sums);

 private:
  [[nodiscard]] CountedSums counted(std::size_t lane) const;

  const Plan& plan_;
  const Statistic& statistic_;
  const TileLayout& tiles_;
  const BinConstants& constants_;

  /// [bin][lane], without their constants.
  Buffer<double> signal_;
  Buffer<double> variance_;
  LostTerms lost_;
};

}  // namespace ringfold::cpu
