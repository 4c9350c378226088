// The plan bin by bin, for the statistics that compare a bin's pixels with each other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/reduction.hpp"
#include "platform/buffer.hpp"

namespace ringfold {

struct BinMajorPlan {
  /// Vector loads may reach this far past the last of the weights, normalizations and shares.
  static constexpr std::size_t kPadding = 16;

  /// Per bin, and one more.
  std::vector<std::uint32_t> first_entry;
  /// Per entry, in raster order within each bin.
  Buffer<std::uint32_t> pixels;
  Buffer<float> weights;
  Buffer<float> normalizations;
  /// Empty if there is no dark.
  Buffer<float> darks;
  /// For quantiles only: the size of weight times normalization, as a whole number above 0. Sums of
  /// those are exact, so that the median is the same pixel on every engine.
  Buffer<std::uint32_t> shares;
};

/// If `chosen` is given, only the bins that it marks get their entries.
BinMajorPlan make_bin_major_plan(const Pattern& pattern, const std::vector<bool>& chosen = {});

}  // namespace ringfold
