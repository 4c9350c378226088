// One frame's pixels in one bin, side by side in the cache, and the loops that reduce_bin needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "engine/bin_major_plan.hpp"
#include "engine/cpu/kernels.hpp"

namespace ringfold::cpu {

class GatheredBin {
 public:
  /// `given_variance` has one for each pixel of the frame, or is null.
  GatheredBin(const BinMajorPlan& plan, const Statistic& statistic, const Kernels& kernels,
              const float* given_variance)
      : plan_(plan), statistic_(statistic), kernels_(kernels), given_variance_(given_variance) {}

  /// Writes one bin of `sums`. `raw` has its values as they are stored, and NaN for invalid ones.
  void reduce(std::size_t bin, const float* raw, const BinSums<float>& sums);

  // The rest is what reduce_bin asks of its `Bin`.

  [[nodiscard]] Moments measure(ValueWindow window, double centre) const {
    return kernels_.measure_bin(pixels_, window, centre);
  }
  bool holds_whole_counts();
  std::uint64_t total_share();
  [[nodiscard]] BinWeights weigh() const {
    const Moments all = measure({}, 0);
    return {all.count, all.weight, all.weight2};
  }
  RankedPixel first_reaching(std::uint64_t share);
  void keep(SortKey first, SortKey last) { kernels_.keep_between(pixels_, first, last); }

 private:
  const BinMajorPlan& plan_;
  const Statistic& statistic_;
  const Kernels& kernels_;
  const float* given_variance_;

  BinPixels pixels_{};
  std::optional<bool> holds_whole_counts_;
  std::uint64_t total_share_ = 0;
  Buffer<float> values_;
  Buffer<float> variances_;
  Buffer<float> spare_values_;
  Buffer<std::uint32_t> spare_shares_;
};

}  // namespace ringfold::cpu
