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
  void add_tile(const Kernels& kernels, std::size_t tile, TileValues values);
  void collect(const Lanes& lanes, const LaneTargets& targets);

 private:
  void add_apart(std::size_t lane, std::span<const ApartPixel> pixels);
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
