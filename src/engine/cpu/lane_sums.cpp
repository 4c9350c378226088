#include "engine/cpu/lane_sums.hpp"

#include <algorithm>

namespace ringfold::cpu {

LaneSums::LaneSums(const Pattern& pattern, const TileLayout& tiles, const BinConstants& constants)
    : plan_(*pattern.plan), statistic_(pattern.statistic), tiles_(tiles), constants_(constants) {}

void LaneSums::clear() {
  signal_.assign(plan_.bins * kLanes, 0.0);
  if (statistic_.has_errors()) variance_.assign(plan_.bins * kLanes, 0.0);
}

void LaneSums::add_tile(const Kernels& kernels, std::size_t tile, const std::uint16_t* counts) {
  kernels.accumulate_tile(tiles_[tile], counts, statistic_.variance_floor(), signal_.data(),
                          variance_.empty() ? nullptr : variance_.data());
}

bool LaneSums::add_count(std::size_t lane, std::size_t pixel, double count) {
  const double above_floor = std::max(count - statistic_.variance_floor(), 0.0);
  for (const PlanEntry entry : plan_.entries_of(pixel)) {
    const double weight = entry.weight;
    const std::size_t slot = entry.bin * kLanes + lane;
    signal_[slot] += weight * count;
    if (!variance_.empty()) variance_[slot] += weight * weight * above_floor;
  }
  return !plan_.entries_of(pixel).empty();
}

void LaneSums::collect(std::span<const BinSums<float>, kLanes> sums) const {
  // So many bins of all lanes stay in L1 while each lane is picked out of them.
  constexpr std::size_t kBlockBins = 128;
  for (std::size_t first = 0; first < plan_.bins; first += kBlockBins) {
    const std::size_t end = std::min(first + kBlockBins, plan_.bins);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (!sums[lane].values.empty()) constants_.complete(counted(lane), first, end, sums[lane]);
    }
  }
}

void LaneSums::leave_out(std::size_t lane, std::span<const std::uint32_t> pixels,
                         const BinSums<float>& sums) {
  constants_.leave_out(pixels, counted(lane), sums, lost_);
}

CountedSums LaneSums::counted(std::size_t lane) const {
  return {&signal_[lane], variance_.empty() ? nullptr : &variance_[lane], kLanes};
}

}  // namespace ringfold::cpu
