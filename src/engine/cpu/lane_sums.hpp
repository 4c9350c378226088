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
  /// Asks for a lane's share of the block, so that the requests spread over the work before it.
  void prefetch_block(std::size_t first_bin, std::size_t lane, const BinSums<float>& target);
  void clear_bins(std::size_t first_bin, std::size_t end_bin);
  [[nodiscard]] CountedSums counted(std::size_t lane) const;

  const Plan& plan_;
  const Statistic& statistic_;
  const TileLayout& tiles_;
  const BinConstants& constants_;

  /// [bin][lane], without their constants.
  Buffer<double> signal_;
  Buffer<double> variance_;
  bool is_clear_ = false;
  LostTerms lost_;
};

}  // namespace ringfold::cpu
