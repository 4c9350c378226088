// The plan as the bin pass reads it: in bands of neighbouring bins.
//
// One ring's pixels lie on as many cache lines and pages. A band's lie side by side, so a band is
// read out of the frame in raster order and dealt to its bins within the cache.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/bin_major_plan.hpp"

namespace ringfold::cpu {

struct BandEntry {
  std::uint32_t pixel;
  /// Counts from the band's first entry in `bins`.
  std::uint32_t place;
};

struct BandLayout {
  BinMajorPlan bins;
  /// Per band, and one more.
  std::vector<std::uint32_t> first_bin;
  /// A band has the same stretch of these as of the entries in `bins`.
  Buffer<BandEntry> entries;
};

BandLayout make_band_layout(const Pattern& pattern);

}  // namespace ringfold::cpu
