// Azimuthal errors for all lanes, from sums that can be taken tile by tile.
//
// Σω²(x − x̄)² expands into Σω²x², Σω²x and Σω², which are summed in float64. Where too few digits
// survive their difference, the frame is left to a pass that has its pixels.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/bin_major_plan.hpp"
#include "engine/cpu/bin_constants.hpp"
#include "engine/cpu/kernels.hpp"

namespace ringfold::cpu {

/// These tiles hold ω in the place of each weight.
TileLayout make_scatter_tiles(const Plan& plan, std::size_t threads);

/// Marks the bins that would often keep too few digits.
std::vector<bool> find_small_bins(const Plan& plan, const BinConstants& constants);

class ScatterSums {
 public:
  ScatterSums(const Pattern& pattern, const TileLayout& tiles, const BinConstants& constants,
              const BinMajorPlan& small_bins);

  void clear();
  void add_tile(const Kernels& kernels, std::size_t tile, TileValues values);
  /// Writes all but the small bins. Returns the lanes in which each has kept enough digits.
  FrameBits collect(const Lanes& lanes, const LaneTargets& targets);

 private:
  struct Bin {
    Moments moments;
    /// This adds up the terms of Σω²x², including those that were taken out again.
    double magnitude;
  };

  void gather(std::size_t number, const Lane& lane);
  void add_pixel(std::size_t pixel, float raw, double sign);
  [[nodiscard]] bool is_accurate(const Bin& bin) const;

  const Plan& plan_;
  const Statistic& statistic_;
  const TileLayout& tiles_;
  const BinConstants& constants_;
  const BinMajorPlan& small_bins_;

  /// [bin][sum][lane], as Kernels::accumulate_scatter has them.
  Buffer<double> sums_;
  /// These are those of one lane.
  std::vector<Bin> bins_;
  LostTerms lost_;
};

}  // namespace ringfold::cpu
